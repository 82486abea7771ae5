package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// folder says what is at a path.
type folder string

const (
	vacant     folder = "vacant" // missing or empty
	occupied   folder = "occupied"
	plainFile  folder = "file"
	repository folder = "repository"
)

// checkout is what a host has at a target.
type checkout struct {
	folder
	head, branch string // either may be empty
	dirty        bool
	// staleModules is set if a submodule is missing, or at another commit than it should be.
	staleModules bool
	// settings holds the URLs of remotes and the upstreams of branches, by their keys.
	settings map[string]string
	refs     refs
}

func (a account) inspect(ctx context.Context, c *modules.Call, dir string, bare bool) (checkout, error) {
	mark := ".git"
	if bare {
		mark = "HEAD"
	}
	out, err := a.look(ctx, c, modules.Probe{Name: "git.checkout", Script: inspectScript.With(shell.Vars{"dir": dir, "mark": mark})})
	sections := strings.Split(out, "\x00")
	found := checkout{folder: folder(sections[0]), settings: map[string]string{}}
	switch {
	case err != nil:
		return checkout{}, err
	case found.folder == plainFile:
		return checkout{}, fmt.Errorf("Target '%s' exists and is a regular file, cannot proceed", dir)
	case found.folder == vacant || found.folder == occupied:
		return found, nil
	case found.folder != repository || len(sections) != 7:
		return checkout{}, fmt.Errorf("cannot read git's answer %q", out)
	}
	found.head = strings.TrimSpace(sections[1])
	found.branch = strings.TrimPrefix(strings.TrimSpace(sections[2]), heads)
	found.dirty = sections[3] != ""
	for line := range strings.Lines(sections[4]) {
		found.staleModules = found.staleModules || line[0] == '-' || line[0] == '+'
	}
	for line := range strings.Lines(sections[5]) {
		key, setting, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found.settings[key] = setting
	}
	found.refs = parseRefs(sections[6])
	return found, nil
}

const heads, tags = "refs/heads/", "refs/tags/"

// upstream returns what a branch tracks, as "origin/main", or "".
func (k checkout) upstream(branch string) string {
	if merged := k.settings["branch."+branch+".merge"]; merged != "" {
		return k.settings["branch."+branch+".remote"] + "/" + strings.TrimPrefix(merged, heads)
	}
	return ""
}

// ancestry says how a commit stands to a checkout's.
type ancestry string

const (
	unfetched  ancestry = "unfetched"
	descendant ancestry = "descendant"
	diverged   ancestry = "diverged"
)

// compareCommits compares commit with base, and spells it out if the checkout has it. Any commit descends from an empty base.
func (a account) compareCommits(ctx context.Context, c *modules.Call, dir, base, commit string) (ancestry, string, error) {
	out, err := a.look(ctx, c, modules.Probe{Name: "git.ancestry", Script: ancestryScript.With(shell.Vars{"dir": dir, "base": base, "commit": commit})})
	relation, whole, known := strings.Cut(out, " ")
	if !known {
		whole = commit
	}
	return ancestry(relation), whole, err
}
