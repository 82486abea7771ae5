package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
)

// namedHosts is how many of a step's hosts are named without -v.
const namedHosts = 12

type checkCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"Plans, state files or a top file, as paths or SLS names, and k=v words."`
	As    string   `enum:",plan,states,top" default:"" placeholder:"KIND" help:"Take the files for a 'plan', for 'states' or for a 'top' file, instead of telling by their content."`
	Tree  bool     `help:"Read every file of the roots, and count what would not run, by cause."`
	jobFlags
}

func (*checkCommand) Help() string {
	return `Faults are printed as FILE:LINE: MESSAGE, and the exit status is 1 if there are any.
Notes say what could not be checked without a host. --out json gives data, and
--out github annotations for GitHub Actions.

Examples:

    plan check --tree --salt-config /etc/salt/master
    plan check site.yaml --batch 10%
    plan check top.sls --out github
    plan check nginx users/init.sls`
}

func (c *checkCommand) Run(s *session) error {
	if err := s.outputOptions().Validate(); err != nil && s.Out != githubFormat {
		return err
	}
	if s.Out == output.JUnit {
		return errors.New("--out junit is for a job's results; for a check in CI, use --out github or --out json")
	}
	ctx, cancel := s.untilInterrupt()
	defer cancel()
	e, progress := s.newEngine()
	defer progress.Close()
	var warnings warningLog
	e.Observe = warnings.before(e.Observe)
	isWord := func(arg string) bool {
		name, _, isNamed := strings.Cut(arg, "=")
		return isNamed && slices.Contains([]string{"pillar", "saltenv", "pillarenv", "test", "exclude"}, name)
	}
	saltWords := slices.DeleteFunc(slices.Clone(c.Files), func(arg string) bool { return !isWord(arg) })
	asData := s.wantsData()
	document, faults := value.NewMap(), 0
	files := slices.DeleteFunc(c.Files, isWord)
	switch {
	case c.Tree && (len(files) > 0 || c.As != ""):
		return errors.New("--tree checks all files of the roots, so it takes no file and no --as; name its folder with --root")
	case c.Tree:
		return s.checkTree(ctx, e, saltWords, s.options(c.jobFlags), progress.Close)
	case len(files) == 0:
		return errors.New("there is nothing to check; name a plan or a state file, or pass --tree")
	}
	for _, file := range files {
		checked, err := e.Check(ctx, file, check.Kind(c.As), saltWords, s.options(c.jobFlags))
		if err != nil {
			return s.annotateFailure(err)
		}
		faults += len(checked.Faults)
		warned := warnings.take()
		document.Set(file, describeCheck(checked, warned))
		if s.Out == githubFormat {
			progress.Pause(func() { s.annotateCheck(file, checked, warned) })
		} else if !asData {
			progress.Pause(func() { s.printCheck(file, checked) })
		}
	}
	progress.Close()
	if asData {
		if err := output.PrintValue(s.Stdout, document, s.outputOptions()); err != nil {
			return err
		}
	}
	if faults > 0 {
		return exitStatus(result.ExitFailed)
	}
	return nil
}

// wantsData reports whether --out names a format for data. The others are for hosts' results, and a project file may have set one.
func (s *session) wantsData() bool {
	return slices.Contains([]string{output.JSON, output.YAML, output.Nested}, s.Out)
}

// warningLog keeps the warnings that a check gives on its way.
type warningLog struct {
	mu    sync.Mutex
	texts []string
}

func (l *warningLog) before(observe func(result.Event)) func(result.Event) {
	return func(e result.Event) {
		if e.Kind == result.Warned {
			l.mu.Lock()
			l.texts = append(l.texts, result.FirstLine(e.Text)) // the rest may quote pillar
			l.mu.Unlock()
		}
		observe(e)
	}
}

func (l *warningLog) take() (texts []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	texts, l.texts = l.texts, nil
	return texts
}

func (s *session) printCheck(file string, checked *check.Result) {
	s.printSteps(s.Stdout, checked.Steps, "")
	for _, fault := range checked.Faults {
		line := cmp.Or(fault.At.String(), file) + ": " + cmp.Or(fault.Brief, fault.Message)
		fmt.Fprintln(s.Stdout, strings.ReplaceAll(words.Clean(line), "\n", "\n    "))
	}
	for _, note := range checked.Notes {
		fmt.Fprintln(s.Stderr, "note: "+words.Line(note))
	}
	fmt.Fprintln(s.Stderr, verdictOf(file, checked))
}

// verdictOf says that no fault was found only if all was checked.
func verdictOf(file string, checked *check.Result) string {
	subject := "a state file with " + english.Count(checked.States, "state")
	switch checked.Kind {
	case check.AsPlan:
		subject = "a plan with " + english.Count(len(checked.Steps), "step")
	case check.AsTop:
		subject = "a top file for " + english.Count(checked.Hosts, "host")
	}
	switch file = words.Line(file); {
	case len(checked.Faults) > 0:
		return fmt.Sprintf("%s has %s.", file, english.Count(len(checked.Faults), "fault"))
	case !checked.Compiled:
		return file + " could not be checked; the notes say why."
	case !checked.Complete():
		return fmt.Sprintf("%s is %s, and was checked only in part; the notes say what is left.", file, subject)
	}
	return fmt.Sprintf("%s is %s, and no fault was found.", file, subject)
}

func (s *session) printSteps(w io.Writer, outlines []steps.Outline, indent string) {
	for i, step := range outlines {
		number := strconv.Itoa(i+1) + ". "
		fmt.Fprintln(w, indent+number+words.Line(strings.TrimSpace(step.ID+": "+step.Function+" "+step.Runs)))
		below := indent + strings.Repeat(" ", len(number))
		if step.Target != "" {
			fmt.Fprintln(w, below+words.Line(s.describeHosts(step)))
			for _, line := range append(policyInWords(step), s.orderInWords(step.Rounds)...) {
				fmt.Fprintln(w, below+words.Line(line))
			}
		}
		s.printSteps(w, step.Steps, below)
	}
}

func (s *session) describeHosts(step steps.Outline) string {
	if len(step.Hosts)+len(step.Undecided) == 0 {
		return step.Target + ": no known host"
	}
	text := step.Target + ": " + english.Count(len(step.Hosts), "host")
	limit := namedHosts
	if s.Verbose {
		limit = len(step.Hosts)
	}
	if len(step.Hosts) > 0 {
		text += " (" + words.Some(step.Hosts, limit) + ")"
	}
	if len(step.Undecided) > 0 {
		text += fmt.Sprintf(", and up to %d more that must be asked", len(step.Undecided))
	}
	if len(step.Window.Sizes) == 0 && len(step.Policy.AtMost) > 0 {
		return text + ", as the limits allow"
	}
	return text + ", " + words.Batch(step.Window.Sizes)
}

func describeCheck(checked *check.Result, warnings []string) *value.Map {
	faults, unchecked := value.NewList(), value.NewList()
	for _, gap := range checked.Unchecked {
		unchecked.Append(value.MapOf("file", gap.At.File, "line", gap.At.Line, "message", gap.Text))
	}
	for _, fault := range checked.Faults {
		faults.Append(value.MapOf("file", fault.At.File, "line", fault.At.Line, "message", fault.Message))
	}
	return value.MapOf("kind", string(checked.Kind), "steps", describeSteps(checked.Steps), "faults", faults, "notes", value.Strings(checked.Notes),
		"complete", checked.Complete(), "unchecked", unchecked, "warnings", value.Strings(warnings))
}

func describeSteps(outlines []steps.Outline) *value.List {
	list := value.NewList()
	for _, step := range outlines {
		batch, order := value.NewList(), value.NewList()
		for _, size := range step.Window.Sizes {
			batch.Append(size)
		}
		for _, round := range step.Rounds {
			order.Append(value.Strings(round))
		}
		list.Append(value.MapOf("id", step.ID, "function", step.Function, "runs", step.Runs, "target", step.Target,
			"hosts", value.Strings(step.Hosts), "undecided", value.Strings(step.Undecided), "batch", batch, "steps", describeSteps(step.Steps),
			"policy", value.Strings(policyInWords(step)), "order", order))
	}
	return list
}
