package check

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltnames"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
)

// causeOf returns a fault's cause, and what it is counted under. A file that is compiled alone may lack what its users give it.
func causeOf(fault *diag.Diagnostic, alone bool) (cause *Cause, subject string) {
	switch code, function := fault.Code, missingFunction(fault); {
	case code == diag.NoSuchState && saltnames.HasState(fault.Name):
		return lackingState, fault.Name
	case code == diag.NoSuchState:
		return unknownName, fault.Name
	case code == diag.NoSuchRenderer:
		return lackingRenderer, fault.Name
	case code == diag.NoSuchRunner:
		return lackingRunner, fault.Name
	case code == diag.NoSuchGroup:
		return unknownGroup, fault.Name
	case code == diag.OnController:
		return localStep, fault.Name
	case code == diag.UnknownArgument:
		return lackingArgument, messageOf(fault)
	case code == diag.NoSuchSLS || code == diag.NoSuchInclude:
		return missingFile, messageOf(fault)
	case code == noSuchSource || (code == noSourceForHost && !alone):
		return missingSourceFile, fault.Name
	case code == diag.NoSuchID && alone:
		return needsOthers, messageOf(fault)
	case saltnames.HasFunction(function):
		return lackingFunction, function
	case function != "":
		return unknownName, function
	case alone && lacksData(fault):
		return unchecked, messageOf(fault)
	}
	return otherFault, messageOf(fault)
}

// lacksData reports whether a host with another name, pillar or grains might not have a fault.
func lacksData(fault *diag.Diagnostic) bool {
	if fault.Code == noSourceForHost {
		return true
	}
	return !errors.Is(fault, diag.ErrNeedsHost) && missingFunction(fault) == "" && (fault.Code == diag.MissingAttribute || jinja.DependsOnData(fault))
}

// missingFunction returns the name of the function whose lack is the fault, or "".
func missingFunction(fault *diag.Diagnostic) string {
	if missing, is := errors.AsType[*signature.NotAvailableError](fault); is {
		return missing.Name
	}
	return sls.MissingFunction(fault)
}

func messageOf(fault *diag.Diagnostic) string {
	return strings.TrimPrefix(result.FirstLine(cmp.Or(fault.Brief, fault.Message)), fault.At.String()+": ")
}

// doubtOf is messageOf for a fault that a run may not have.
func doubtOf(fault *diag.Diagnostic) string {
	if errors.Is(fault, diag.ErrNeedsHost) {
		return "it asks the host, or runs the tree's Python, and a check does neither"
	}
	return messageOf(fault)
}

var pillarFolder = regexp.MustCompile(`(?:^|[/._-])pillars?/`)

// whyNoStates returns a cause if a file with faults was never meant to be applied. Repositories keep
// pillar for their tests, and defaults, in .sls files, whose faults would bury the real ones.
func (t *treeChecker) whyNoStates(file sls.Surveyed, faults diag.List) (cause *Cause, subject string) {
	malformed := false
	for _, fault := range faults {
		cause, _ := causeOf(fault, true)
		if slices.Contains([]*Cause{lackingState, lackingFunction, lackingArgument, lackingRunner, localStep}, cause) {
			return nil, ""
		}
		malformed = malformed || cause.Stops
	}
	switch {
	case !malformed:
	case path.Base(file.Path) == "top.sls":
		return innerTop, "top.sls"
	case t.imported[file.Path]:
		return dataFile, "imported by a template"
	case pillarFolder.MatchString(file.Path):
		return dataFile, "in a folder for pillar"
	}
	return nil, ""
}
