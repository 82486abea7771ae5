// Package rsync runs the host's rsync.
package rsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

var needRsync = hostcmd.Need("rsync", "rsync")

// Register adds the rsync state and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[stateArgs]{Name: "rsync.synchronized", Help: "Runs rsync -a on the host, and reports what it copied and deleted.", Decide: synchronized})
	lookup.Add(r, modules.Function[functionArgs]{Name: "rsync.rsync", Help: "Runs rsync -a on the host, and returns its stdout, stderr and retcode."},
		func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Value, error) {
			out, err := c.Host.Act(ctx, modules.Action{Name: "rsync", Script: a.command(a.Source, a.Target), Harmless: a.DryRun})
			return modules.MapOf("pid", out.PID, "retcode", out.Status, "stdout", strings.TrimSpace(out.Stdout), "stderr", strings.TrimSpace(out.Stderr)), err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "rsync.version", Help: "Returns the version of the host's rsync."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "rsync.version", Script: needRsync + "rsync --version"})
			return versionNumber.FindString(text), err
		})
	lookup.Add(r, modules.Function[configArgs]{Name: "rsync.config", Help: "Returns the text of the rsync server's configuration."},
		func(ctx context.Context, c *modules.Call, a configArgs) (modules.Value, error) {
			return hostfile.ReadText(ctx, c, a.Path)
		})
}

var versionNumber = regexp.MustCompile(`\d+\.\S+`)

type configArgs struct {
	Path string `salt:"conf_path" default:"/etc/rsyncd.conf" help:"The file."`
}

type options struct {
	Delete       bool     `salt:"delete" help:"Delete what the source lacks."`
	Force        bool     `salt:"force" help:"Replace directories that are not empty. For the state, the target then need not exist."`
	Update       bool     `salt:"update" help:"Skip files that are newer in the target."`
	PasswordFile string   `salt:"passwordfile" help:"A file on the host with the password for an rsync server."`
	Exclude      []string `salt:"exclude" help:"Patterns to leave out."`
	ExcludeFrom  string   `salt:"excludefrom" help:"A file on the host with such patterns."`
	DryRun       bool     `salt:"dryrun" help:"Change nothing."`
	Shell        string   `salt:"rsh" help:"The remote shell."`
	More         []string `salt:"additional_opts" help:"Further options, as a list."`
}

func (o options) command(source, target string, more ...string) string {
	words := []string{"rsync", "-avz"}
	flag := func(on bool, word string) {
		if on {
			words = append(words, word)
		}
	}
	flag(o.Delete, "--delete")
	flag(o.Force, "--force")
	flag(o.Update, "--update")
	flag(o.DryRun, "--dry-run")
	flag(o.Shell != "", "--rsh="+o.Shell)
	flag(o.PasswordFile != "", "--password-file="+o.PasswordFile)
	flag(o.ExcludeFrom != "", "--exclude-from="+o.ExcludeFrom)
	for _, pattern := range o.Exclude {
		words = append(words, "--exclude="+pattern)
	}
	return needRsync + shell.Join(slices.Concat(words, o.More, more, []string{"--", source, target})...)
}

func checkPair(source, target string) error {
	switch {
	case source == "" || target == "":
		return errors.New("the source and the target cannot be empty")
	case strings.HasPrefix(source, "salt://"):
		return errors.New("rsync runs on the host, and cannot read salt://; use file.recurse")
	}
	return nil
}

type functionArgs struct {
	Source string `salt:"src,required" help:"The source, as rsync takes it."`
	Target string `salt:"dst,required" help:"The target."`
	options
}

func (a functionArgs) Validate() error { return checkPair(a.Source, a.Target) }

type stateArgs struct {
	Name   string `salt:"name,required" help:"The target."`
	Source string `salt:"source,required" help:"The source, as rsync takes it: with a final slash, what the directory holds."`
	options
	Prepare bool `salt:"prepare" help:"Make the target directory and its parents."`
}

func (a stateArgs) Validate() error { return checkPair(a.Source, a.Name) }

// itemMark starts the lines in which rsync names a change. Unlike its plain list, they include those of owner or mode.
const itemMark = "plan-item "

// report reads rsync's output.
func report(out modules.Output) modules.Outcome {
	var copied, deleted, summary []string
	for line := range strings.Lines(out.Stdout) {
		line = strings.TrimSuffix(line, "\n")
		item, isItem := strings.CutPrefix(line, itemMark)
		switch what, name, _ := strings.Cut(item, "|"); {
		case isItem && strings.HasPrefix(what, "*deleting"):
			deleted = append(deleted, name)
		case isItem && strings.TrimSpace(what[min(2, len(what)):]) != "", isItem && what != "" && what[0] != '.':
			copied = append(copied, name)
		case strings.HasPrefix(line, "sent ") || strings.HasPrefix(line, "total size "):
			summary = append(summary, "- "+line)
		}
	}
	outcome := modules.Outcome{Comment: strings.Join(summary, "\n")}
	if out.Truncated {
		outcome.Warnings = []string{"rsync's output was cut, so not every file is listed."}
	}
	if copied != nil || deleted != nil {
		list := func(names []string) string {
			return cmp.Or(strings.Join(slices.Sorted(slices.Values(names)), "\n"), "N/A")
		}
		outcome.Changes = modules.MapOf("copied", list(copied), "deleted", list(deleted))
	}
	return outcome
}

func synchronized(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
	target, err := hostfile.Lookup(ctx, c, a.Name)
	prepare := ""
	switch {
	case err != nil:
		return modules.Decision{}, err
	case !target.Exists() && a.Prepare:
		prepare = hostfile.MakeDirs(a.Name, hostfile.Owner{}, "")
	case !target.Exists() && !a.Force:
		return modules.Decision{}, decide.NotReady(fmt.Errorf("Destination directory %s was not found.", a.Name))
	}
	a.DryRun = a.DryRun || c.Test
	run := func(ctx context.Context) (modules.Outcome, error) {
		script := a.command(a.Source, a.Name, "--out-format="+itemMark+"%i|%n")
		out, err := c.Host.Act(ctx, modules.Action{Name: "rsync", Script: prepare + script, Harmless: a.DryRun, Quiet: true})
		if err != nil {
			return modules.Outcome{}, err
		}
		return report(out), modules.Output{Status: out.Status, Stderr: out.Stderr}.Err()
	}
	// Only rsync can tell what differs, so a real run does not ask it twice.
	if !a.DryRun {
		return modules.Decision{Outcome: decide.Outcome(nil, "%s would be synchronized", a.Name), Act: run}, nil
	}
	found := decide.Outcome(modules.MapOf("copied", "./", "deleted", "N/A"), "%s would be made", a.Name)
	if prepare == "" {
		if found, err = run(ctx); err != nil {
			return modules.Decision{}, decide.NotReady(err)
		}
	}
	if !c.Test || found.Changes == nil {
		return decide.Settled("%s", strings.TrimSpace(found.Comment+"\nNothing was changed."))
	}
	return modules.Decision{Outcome: found, Act: run}, nil
}
