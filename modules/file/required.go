package file

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/manifest"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// requiredFiles returns what the required states have made in dir, which holds entries. For file states it
// follows Salt's _gen_keep_files. Salt removes the files of all others, which then make them again on every run.
func requiredFiles(ctx context.Context, c *modules.Call, dir string, entries []hostfile.Entry) (kept, error) {
	k := keeper{kept: kept{paths: map[string]bool{}}, c: c, dir: dir, entries: entries}
	for _, state := range c.Required {
		if err := k.state(ctx, requirement(state)); err != nil {
			return kept{}, err
		}
	}
	return k.kept, nil
}

type requirement modules.RequiredState

// text returns an argument, or "".
func (r requirement) text(name string) string {
	if given, _ := r.Args.Get(name); given != nil {
		return value.Text(given, r.Args.Origin(name))
	}
	return ""
}

// keeper collects what clean spares. Its questions are not recorded: cleaning does not change their answers.
type keeper struct {
	kept
	c       *modules.Call
	dir     string
	entries []hostfile.Entry
}

func (k *keeper) state(ctx context.Context, r requirement) error {
	if creates, _ := r.Args.Get("creates"); creates != nil {
		k.matching(textsOf(creates)...)
	}
	switch module, _, _ := strings.Cut(r.Function, "."); {
	case module == "file":
		return k.file(ctx, r)
	case module == "host":
		k.tree("/etc/hosts")
	case module == "grains":
		k.tree("/etc/salt/grains")
	case module == "virtualenv", r.Function == "git.present":
		k.whole(r, r.text("name"))
	case r.Function == "git.latest", r.Function == "git.cloned", r.Function == "pip.installed":
		k.whole(r, r.text("target"))
	case r.Function == "archive.extracted":
		return k.archive(ctx, r)
	case r.Function == "pkgrepo.managed":
		return k.repository(ctx, r)
	case r.Function == "ssh_auth.present", r.Function == "ssh_auth.manage":
		return k.authorizedKeys(ctx, r)
	case r.Function == "sysctl.present":
		k.tree(cmp.Or(r.text("config"), "/etc/sysctl.d/99-salt.conf"))
	case r.Function == "alternatives.install":
		k.tree(r.text("link"))
	case r.Function == "user.present":
		k.tree(cmp.Or(r.text("home"), "/home/"+r.text("name")))
	}
	return nil
}

// tree keeps a path in the directory, with all that is below it.
func (k *keeper) tree(name string) {
	if name = path.Clean(name); isBelow(name, k.dir) {
		k.add(name)
		k.trees = append(k.trees, name)
	}
}

func (k *keeper) matching(patterns ...string) {
	for _, pattern := range patterns {
		k.tree(pattern)
		if !strings.ContainsAny(pattern, "*?[") {
			continue
		}
		for _, entry := range k.entries {
			if glob.Match(pattern, entry.Path) {
				k.tree(entry.Path)
			}
		}
	}
}

func (k *keeper) isWithin(tree string) bool {
	return path.IsAbs(tree) && isBelow(k.dir+"/", path.Clean(tree))
}

// whole keeps a tree in which the state's own files cannot be told from others.
func (k *keeper) whole(r requirement, tree string) {
	k.tree(tree)
	if k.isWithin(tree) {
		k.trees = append(k.trees, k.dir)
		k.c.Log(modules.Warning, fmt.Sprintf("Nothing is cleaned from %s, because it is not known which of its files belong to the required %s.", k.dir, r.Function))
	}
}

func (k *keeper) file(ctx context.Context, r requirement) error {
	name, err := expandHome(ctx, k.c, r.text("name"))
	if err != nil {
		return err
	}
	k.add(name)
	if r.Function != "file.recurse" {
		k.tree(name)
		return nil
	}
	paths, err := recursePaths(k.c, path.Clean(name), r.Args)
	for _, name := range paths {
		k.add(name)
	}
	return err
}

func (k *keeper) archive(ctx context.Context, r requirement) error {
	place := manifest.Place{Dir: path.Clean(r.text("name"))}
	if !k.isWithin(place.Dir) {
		k.tree(place.Dir)
		return nil
	}
	var from source.List
	sources, _ := r.Args.Get("source")
	if err := cmp.Or(from.DecodeArg(sources, r.Args.Origin("source")), place.Options.DecodeArg(r.text("options"), modules.Origin{})); err != nil {
		return err
	}
	place.Sources = from.Sources
	out, err := hostfile.LookUnrecorded(ctx, k.c, place.RecordProbe().Script)
	if err != nil {
		return err
	}
	members, err := manifest.ParseRecord(out).Members.Paths(place.Options.Strip)
	if len(members) == 0 {
		k.whole(r, place.Dir)
	}
	for name := range members {
		k.add(path.Join(place.Dir, name))
	}
	return err
}

func (k *keeper) authorizedKeys(ctx context.Context, r requirement) error {
	user, config := r.text("user"), cmp.Or(r.text("config"), ".ssh/authorized_keys")
	out, err := hostfile.LookUnrecorded(ctx, k.c, hostfile.Getent("passwd", []string{user}, "cat /etc/passwd || exit"))
	for line := range strings.Lines(out.Stdout) {
		if fields := strings.Split(line, ":"); len(fields) > 5 && fields[0] == user {
			file := strings.NewReplacer("%%", "%", "%u", user, "%h", fields[5]).Replace(config)
			if !path.IsAbs(file) {
				file = path.Join(fields[5], file)
			}
			k.tree(file)
		}
	}
	return cmp.Or(err, out.Err())
}

var (
	signedByOption = regexp.MustCompile(`signed-by=([^\s\]]+)`)
	repositoryURI  = regexp.MustCompile(`\s([a-z][a-z0-9+.-]*:/\S*)`)
)

func (k *keeper) repository(ctx context.Context, r requirement) error {
	name, keyrings := r.text("name"), r.text("signedby")
	if option := signedByOption.FindStringSubmatch(name); option != nil {
		keyrings += "," + option[1]
	}
	k.matching(strings.Split(keyrings, ",")...)
	if r.text("key_url")+r.text("key_text")+r.text("keyid") != "" {
		k.matching("/etc/apt/trusted.gpg.d/plan-*")
	}
	homes := []string{r.text("file"), "/etc/yum.repos.d/" + name + ".repo", "/etc/zypp/repos.d/" + name + ".repo"}
	for _, file := range append(homes, "/etc/apt/sources.list") {
		k.tree(file)
	}
	var candidates []string
	for _, entry := range k.entries {
		if slices.Contains(homes, entry.Path) {
			return nil
		}
		if entry.IsFile() && slices.Contains([]string{".list", ".sources", ".repo"}, path.Ext(entry.Path)) {
			candidates = append(candidates, entry.Path)
		}
	}
	// The state has found the repository in another file, or a tool has named the file.
	mention := "[" + name + "]"
	if ppa, isPPA := strings.CutPrefix(name, "ppa:"); isPPA || r.text("ppa") != "" {
		mention = "/" + strings.TrimPrefix(cmp.Or(r.text("ppa"), ppa), "ppa:") + "/"
	} else if uri := repositoryURI.FindStringSubmatch(name); uri != nil {
		mention = strings.TrimRight(uri[1], "/")
	}
	return k.holding(ctx, candidates, mention)
}

// holding keeps those of some files that hold a text.
func (k *keeper) holding(ctx context.Context, files []string, text string) error {
	for words := range hostfile.Words(files) {
		out, err := hostfile.LookUnrecorded(ctx, k.c, "grep -lF -e "+shell.Quote(text)+" "+words+" || [ $? = 1 ]")
		if err = cmp.Or(err, out.Err()); err != nil {
			return err
		}
		for file := range strings.Lines(out.Stdout) {
			k.tree(strings.TrimSuffix(file, "\n"))
		}
	}
	return nil
}
