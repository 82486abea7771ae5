package file

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

var needPatch = hostcmd.Need("patch", "GNU patch")

func registerPatch(r *modules.Registry) {
	addState(r, modules.State[patchArgs]{
		Name: "file.patch", Help: "Applies a patch of up to 8 MiB to a file or directory, with the host's GNU patch, if all of it applies.",
		Ignores: []string{"hash", "dry_run_first"}, Decide: decidePatch,
	})
	function(r, "patch", "Runs patch, and returns its stdout, stderr and retcode.", func(ctx context.Context, c *modules.Call, a patchFunctionArgs) (modules.Value, error) {
		target, err := existing(ctx, c, a.Target, true)
		if err != nil {
			return nil, err
		}
		words := slices.Concat(a.Options, []string{"-N", "-f", "-r", "-", "-i", hostfile.Operand(a.Patch)})
		if a.DryRun {
			words = append(words, "--dry-run")
		}
		out, err := c.Host.Act(ctx, modules.Action{Name: "patch", Script: needPatch + patching(target, words), Harmless: a.DryRun, Keeps: undo.All(undo.Contents, target.Path)})
		return patchReport(out), err
	})
}

// patchOptions are further options for patch.
type patchOptions []string

var (
	ownPatchOption = regexp.MustCompile(`^(-[NroiR]|--(forward|reject-file|output|input|reverse))`)
	stripOption    = regexp.MustCompile(`^(-p|--strip)`)
)

func (o *patchOptions) DecodeArg(v modules.Value, at modules.Origin) (err error) {
	if text, isText := v.(string); isText {
		*o, err = shell.Split(text)
	} else {
		*o, err = signature.Strings(v, at)
	}
	if at := slices.IndexFunc(*o, ownPatchOption.MatchString); at >= 0 {
		return fmt.Errorf("the option %s is not allowed", (*o)[at])
	}
	return err
}

type patchFunctionArgs struct {
	Target  string       `salt:"originalfile,required" help:"The file or directory."`
	Patch   string       `salt:"patchfile,required" help:"The patch's absolute path on the host."`
	Options patchOptions `salt:"options" help:"Further options for patch."`
	DryRun  bool         `salt:"dry_run" help:"Change nothing."`
}

type patchArgs struct {
	nameArgs
	Source source.List `salt:"source,required" help:"The patch: salt://, a path on the host, or a URL."`
	verifyArgs
	templateArgs
	Options    patchOptions `salt:"options" help:"Further options for patch."`
	RejectFile string       `salt:"reject_file" help:"Where to keep the parts that do not apply."`
	Strip      *int         `salt:"strip" help:"For a directory, how many parts to take from the start of the patch's paths."`
}

// patching returns a command that goes on with "$@".
func patching(target hostfile.Entry, options []string) string {
	words := append([]string{"patch", "--no-backup-if-mismatch"}, options...)
	if !target.IsDir() {
		return shell.Join(words...) + ` "$@" ` + hostfile.Word(target.Path)
	}
	if !slices.ContainsFunc(options, stripOption.MatchString) {
		words = append(words, "-p0")
	}
	return shell.Join(words...) + ` "$@" -d ` + hostfile.Word(target.Path)
}

func patchReport(out modules.Output) *modules.Map {
	return modules.MapOf("pid", out.PID, "retcode", out.Status, "stdout", strings.TrimSpace(out.Stdout), "stderr", strings.TrimSpace(out.Stderr))
}

func (a patchArgs) text(ctx context.Context, c *modules.Call) ([]byte, error) {
	from, err := source.Resolve(ctx, c, a.spec(a.Source))
	if err != nil {
		return nil, err
	}
	if !a.Template.jinja {
		return from.Read(ctx, c)
	}
	text, err := a.render(ctx, c, from, value.NewMap())
	return []byte(text), err
}

func decidePatch(ctx context.Context, c *modules.Call, a patchArgs) (modules.Decision, error) {
	name, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	text, err := a.text(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	target, err := hostfile.Lookup(ctx, c, name)
	if err != nil || !target.Exists() {
		return modules.Decision{}, cmp.Or(err, decide.NotReady(fmt.Errorf("%s does not exist", name)))
	}
	if a.Strip != nil {
		a.Options = append(slices.Clone(a.Options), "-p"+strconv.Itoa(*a.Strip))
	}
	attempt := needPatch + "contents() " + shell.Printf(text) + "\n" + shell.Function("attempt", "contents | "+patching(target.Entry, a.Options))
	check, err := c.Look(ctx, modules.Probe{Name: "file.patch", Script: attempt + patchCheckScript.String()})
	if err != nil {
		return modules.Decision{}, err
	}
	said, err := hostcmd.Text(check)
	switch verdict, rest, _ := strings.Cut(said, "\n"); {
	case check.Status == 1:
		return a.refuse(c, attempt, fmt.Errorf("Patch would not apply cleanly, no changes made:\n%w", err))
	case err != nil || verdict == "applied":
		return modules.Decision{Outcome: decide.Outcome(nil, "Patch was already applied")}, err
	default:
		check.Stdout = rest
	}
	return modules.Decision{Outcome: decide.Outcome(patchReport(check), "The patch would be applied"), Keeps: undo.All(undo.Contents, name), Act: func(ctx context.Context) (modules.Outcome, error) {
		out, err := c.Host.Act(ctx, modules.Action{Name: "patch", Script: attempt + "attempt -N -f -r -"})
		if err != nil {
			return modules.Outcome{}, err
		}
		return decide.Outcome(patchReport(out), "Patch successfully applied"), out.Err()
	}}, nil
}

// refuse fails the state, once the rejects are saved.
func (a patchArgs) refuse(c *modules.Call, attempt string, why error) (modules.Decision, error) {
	if a.RejectFile == "" || c.Test {
		return modules.Decision{}, decide.NotReady(why)
	}
	return modules.Decision{Keeps: undo.All(undo.File, a.RejectFile), Act: func(ctx context.Context) (modules.Outcome, error) {
		_, err := c.Host.Act(ctx, modules.Action{Name: "rejects", Script: attempt + "attempt -N -f -o /dev/null -r " + hostfile.Word(a.RejectFile), Repeatable: true})
		return modules.Outcome{}, cmp.Or(err, why)
	}}, nil
}
