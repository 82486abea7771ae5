package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
)

// Kind says how a file is checked.
type Kind string

// The kinds. With AsItIs, the file's name and states decide.
const (
	AsItIs   Kind = ""
	AsPlan   Kind = "plan"
	AsStates Kind = "states"
	AsTop    Kind = "top"
)

// kindOf tells a plan from a state file, which may have steps too. How many it has of each does not count:
// a file with a step is a plan, unless it also has a state for hosts, and something shows that hosts run it.
func (c *checker) kindOf(run *staterun.Run, args steps.PlanArgs) Kind {
	hasSteps, hasLocal, namesItsHost, forHosts := false, false, false, -1
	for i := range run.States {
		switch d := &run.Declarations[i]; {
		case d.Step == nil && d.Local:
			hasLocal = true
		case d.Step == nil && steps.NeedsHost(run, i):
			forHosts = i
		case d.Step == nil:
		case d.Step.Kind() != staterun.CallsFunction && d.Step.Kind() != staterun.AppliesStates:
			return AsPlan
		default:
			hasSteps, namesItsHost = true, namesItsHost || passesOn(d.Own, run.Session.Node.ID())
		}
	}
	switch {
	case forHosts < 0 && (hasSteps || hasLocal):
		return AsPlan
	case !hasSteps || namesItsHost || c.isNamedForHosts(args):
		return AsStates
	}
	if fault := steps.Fault(run, forHosts); fault != nil && fault.Code == diag.OnController {
		c.note(fmt.Sprintf("It was taken for a plan, as it has steps, and no top file or step names it. "+
			"If it is a state file for 'plan apply', as '%s' suggests, pass --as states.", run.States[forHosts].ID))
	}
	return AsPlan
}

// passesOn reports whether a step tells its target the ID of the machine that it was rendered for, as one that drains a host does.
func passesOn(args *value.Map, id string) bool {
	args = args.Copy()
	args.Delete("tgt")
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(id, "")) + `\b`).MatchString(value.Repr(args))
}

// isNamedForHosts reports whether a top file, or a salt.state step in another file, names a file.
// It reads their text, as the name may stand in a branch for some other host.
func (c *checker) isNamedForHosts(args steps.PlanArgs) bool {
	own, exists := c.job.Tree.Lookup(args.Saltenv, strings.Join(args.Mods, ","))
	if !exists {
		return false
	}
	if c.namers == nil {
		c.namers = []sls.Surveyed{}
		_ = c.job.Tree.Survey(func(file sls.Surveyed) { // what cannot be read names nothing
			stem, isStates := path.Base(file.Path), slices.Contains([]string{".sls", ".yaml", ".yml"}, path.Ext(file.Path))
			if isStates && !file.IsPillar && (strings.HasPrefix(stem, "top.") || strings.Contains(file.Text, "salt.state")) {
				c.namers = append(c.namers, file)
			}
		})
	}
	name := regexp.QuoteMeta(strings.ToValidUTF8(own.Name, ""))
	listed := regexp.MustCompile(`(?m)(?:\bsls:|^\s*-|[\[,])\s*['"]?` + name + `(?:\.sls|\.ya?ml)?['"]?\s*(?:$|[,\]}#])`)
	return slices.ContainsFunc(c.namers, func(file sls.Surveyed) bool { return file.Shown != own.Shown && listed.MatchString(file.Text) })
}
