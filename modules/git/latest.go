package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type latestArgs struct {
	origin
	Rev           string      `salt:"rev" default:"HEAD" help:"The remote branch, tag or commit."`
	Branch        string      `salt:"branch" help:"The local branch to keep it on. By default, the one that is checked out."`
	Remote        string      `salt:"remote" default:"origin" help:"The checkout's name for the repository."`
	UpdateHead    bool        `salt:"update_head" default:"true" help:"Move the checkout. If false, only fetch."`
	ForceCheckout bool        `salt:"force_checkout" help:"Discard uncommitted changes to switch branches."`
	ForceClone    bool        `salt:"force_clone" help:"Empty a target that is not a checkout."`
	ForceFetch    bool        `salt:"force_fetch" help:"Fetch branches whose history was rewritten."`
	ForceReset    resetPolicy `salt:"force_reset" help:"Discard local commits and uncommitted changes. With remote-changes, only when there is an update."`
	Submodules    bool        `salt:"submodules" help:"Update submodules too."`
	Bare          bool        `salt:"bare" help:"Keep a repository without a work tree."`
	Mirror        bool        `salt:"mirror" help:"Keep a bare copy of every reference."`
	FetchTags     bool        `salt:"fetch_tags" default:"true" help:"Fetch all tags."`
	SyncTags      bool        `salt:"sync_tags" default:"true" help:"Delete local tags that the remote lacks."`
	Depth         int         `salt:"depth" help:"Clone only this many commits, and fetch only rev afterwards."`
}

type resetPolicy struct{ onUpdate, always bool }

func (p *resetPolicy) DecodeArg(v modules.Value, _ modules.Origin) error {
	if v == "remote-changes" {
		p.onUpdate = true
		return nil
	}
	force, err := signature.Bool(v)
	if err != nil {
		return errors.New("must be one of True, False, or 'remote-changes'")
	}
	*p = resetPolicy{force, force}
	return nil
}

func (a *latestArgs) Validate() error {
	a.Bare = a.Bare || a.Mirror
	switch {
	case a.Rev == "" || a.Remote == "":
		return errors.New("rev and remote cannot be empty")
	case a.Bare && (a.Rev != "HEAD" || a.Branch != "" || a.Submodules):
		return errors.New("'rev', 'branch' and 'submodules' are not compatible with the 'mirror' and 'bare' arguments")
	case a.Depth < 0:
		return errors.New("depth cannot be negative")
	}
	return errors.Join(a.validate(), checkNames(a.Rev, a.Branch, a.Remote))
}

// goal is the commit that rev names on the remote.
type goal struct {
	commit string // as short as the user wrote it; empty if the remote has no commits
	ref    string // HEAD, a full name, or empty for a commit
	label  string
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

func (a latestArgs) goalIn(remote refs) (goal, error) {
	for _, g := range []goal{{ref: "HEAD", label: "remote HEAD"}, {ref: heads + a.Rev, label: a.Remote + "/" + a.Rev}, {ref: tags + a.Rev, label: a.Rev}} {
		if g.commit = remote[g.ref]; (g.ref == "HEAD") == (a.Rev == "HEAD") && (g.commit != "" || g.ref == "HEAD") {
			g.label += " (" + short(g.commit) + ")"
			return g, nil
		}
	}
	switch {
	case !commitID.MatchString(a.Rev):
		return goal{}, fmt.Errorf("No revision matching '%s' exists in the remote repository", a.Rev)
	case a.Depth > 0:
		return goal{}, errors.New("When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository")
	}
	return goal{commit: strings.ToLower(a.Rev), label: short(a.Rev)}, nil
}

func (g goal) isBranch() bool { return strings.HasPrefix(g.ref, heads) }

// latest is a git.latest state with what it has found.
type latest struct {
	latestArgs
	call   *modules.Call
	access string
	local  checkout
	remote refs
	goal   goal
}

func decideLatest(ctx context.Context, c *modules.Call, a latestArgs) (modules.Decision, error) {
	l := latest{latestArgs: a, call: c}
	var err error
	if l.access, err = a.access(ctx, c); err != nil {
		return modules.Decision{}, err
	}
	if l.local, err = a.inspect(ctx, c, a.Target, a.Bare); err != nil {
		return decide.Undecided(c, err)
	}
	if l.remote, err = a.listRefs(ctx, c, l.access); err != nil {
		return modules.Decision{}, err
	}
	if l.goal, err = a.goalIn(l.remote); err != nil {
		return modules.Decision{}, err
	}
	if l.local.folder != repository {
		return l.decideClone()
	}
	return l.decideUpdate(ctx)
}

func (l latest) decideClone() (modules.Decision, error) {
	prediction := modules.Outcome{Comment: fmt.Sprintf("Repository %s would be cloned to %s", l.url(), l.Target), Changes: modules.MapOf("new", l.urlToTarget())}
	if l.local.folder == occupied {
		if !l.ForceClone {
			return modules.Decision{}, fmt.Errorf("Target '%s' exists, is non-empty and is not a git repository. Set 'force_clone' to True to empty it first", l.Target)
		}
		prediction.Changes.Set("forced clone", true)
		prediction.Comment += ", whose contents would be deleted"
	}
	return modules.Decision{Outcome: prediction, Act: l.cloneAnew}, nil
}

func (l latest) cloneAnew(ctx context.Context) (modules.Outcome, error) {
	done := modules.Outcome{Changes: modules.MapOf()}
	if l.local.folder == occupied {
		if err := empty(ctx, l.call, l.Target); err != nil {
			return done, err
		}
		done.Changes.Set("forced clone", true)
	}
	cloneErr := l.clone(ctx, l.call, l.access, l.cloneOptions(), l.afterClone())
	// A clone stays even if its commit or a submodule cannot be had.
	now, err := l.inspect(ctx, l.call, l.Target, l.Bare)
	if now.folder == repository {
		done.Comment = l.url() + " cloned to " + l.Target
		done.Changes.Set("new", l.urlToTarget())
	}
	if now.head != "" {
		done.Changes.Set("revision", oldAndNew("", now.head))
	}
	if cloneErr != nil {
		return done, cloneErr
	}
	return done, err
}

func (l latest) cloneOptions() []string {
	var options []string
	switch {
	case l.Mirror:
		options = append(options, "--mirror")
	case l.Bare:
		options = append(options, "--bare")
	}
	if l.Remote != "origin" {
		options = append(options, "--origin="+l.Remote)
	}
	if l.Depth > 0 {
		options = append(options, "--depth="+strconv.Itoa(l.Depth))
		if l.Rev != "HEAD" {
			options = append(options, "--branch="+l.Rev)
		}
	}
	return options
}

// afterClone moves the clone's first branch to the goal, as Salt does, unless another branch is named.
func (l latest) afterClone() string {
	if l.Bare || l.goal.commit == "" {
		return ""
	}
	script := "git reset -q --hard " + l.goal.commit + " --\n"
	if l.Branch != "" {
		script = "git checkout -q -B " + shell.Quote(l.Branch) + " " + l.goal.commit + " --\n"
	}
	return script + l.trackScript() + l.modulesScript()
}

// trackScript makes the current branch track a goal that is a branch, and nothing if that is a tag or commit.
// It writes the settings itself, as "git branch" refuses a branch that a shallow clone left out.
func (l latest) trackScript() string {
	commands := `git config --unset-all "$key.remote" || :; git config --unset-all "$key.merge" || :`
	switch {
	case l.goal.ref == "HEAD":
		return ""
	case l.goal.isBranch():
		commands = `git config "$key.remote" ` + shell.Quote(l.Remote) + `; git config "$key.merge" ` + shell.Quote(l.goal.ref)
	}
	return `if key=$(git symbolic-ref -q HEAD); then key=branch.${key#refs/heads/}; ` + commands + "; fi\n"
}

func (l latest) modulesScript() string {
	if !l.Submodules {
		return ""
	}
	return "git submodule -q sync --recursive\nonline submodule -q update --init --recursive\n"
}
