package check

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
)

const needsHost = "Not checked, as it depends on a live host: "

// nearLines is how far from an unknown value a fault of a file's shape may be due to it.
const nearLines = 2

// doubt notes a fault that a live host may well mend.
func (c *checker) doubt(fault *diag.Diagnostic) {
	text := messageOf(fault)
	if at := fault.At.String(); at != "" {
		text = at + ": " + text
	}
	c.skip(fault.At, needsHost+text)
	c.unsure = append(c.unsure, fault)
}

// leave notes a part of a file that only a run can check.
func (c *checker) leave(at value.Origin, format string, args ...any) {
	gap := diag.Errorf(at, format, args...)
	c.skip(at, gap.Message)
	c.unsure = append(c.unsure, gap)
}

// withholding checks files for a host that they may not be meant for. It takes
// back, and returns, the faults that a host with other pillar or other states might not have.
func (c *checker) withholding(check func()) (doubts diag.List) {
	before := len(c.Faults)
	check()
	found := slices.Clone(c.Faults[before:])
	c.Faults = c.Faults[:before]
	for _, fault := range found {
		if c.thorough && (lacksData(fault) || fault.Code == diag.NoSuchID) {
			doubts = append(doubts, fault)
			delete(c.reported, fault.At.String()+fault.Message)
		} else {
			c.Faults = append(c.Faults, fault)
		}
	}
	return doubts
}

// noteUnknowns says, for each file, which of its lines need a host.
func (c *checker) noteUnknowns(u *jinja.Unknowns) {
	if u == nil {
		return
	}
	var files []string
	lines := map[string][]int{}
	for _, at := range u.Origins {
		if lines[at.File] == nil {
			files = append(files, at.File)
		}
		lines[at.File] = append(lines[at.File], at.Line)
	}
	for _, file := range files {
		own := slices.Compact(slices.Sorted(slices.Values(lines[file])))
		at := value.Origin{File: file, Line: own[0]}
		places := []string{at.String()}
		for _, line := range own[1:] {
			places = append(places, strconv.Itoa(line))
		}
		c.skip(at, needsHost+strings.Join(places, ", "))
		c.unsure = append(c.unsure, diag.Locate(diag.ErrNeedsHost, at))
	}
	for _, fault := range u.Doubts {
		c.doubt(&diag.Diagnostic{At: value.Origin{File: fault.File, Line: fault.Line}, Message: fault.Message, Err: fault})
	}
}

// isDoubtful reports whether files may have failed to compile only for what was unknown.
func isDoubtful(fault *diag.Diagnostic, u *jinja.Unknowns) bool {
	if errors.Is(fault, diag.ErrNeedsHost) || jinja.IsUnknown(messageOf(fault)) {
		return true
	}
	if malformed, is := errors.AsType[*saltyaml.Error](fault); is {
		return u.PrintedNear(value.Origin{File: malformed.File, Line: malformed.Line}, nearLines)
	}
	if _, inTemplate := errors.AsType[*jinja.Error](fault); inTemplate {
		key := jinja.MissingKey(fault)
		return jinja.Doubtful(fault) || (key != "" && u.MayHave(key)) || (u.Opaque && jinja.DependsOnData(fault) && missingFunction(fault) == "")
	}
	return (fault.Code == diag.Other && u.PrintedNear(fault.At, nearLines)) || (fault.Code == diag.NoSuchID && u.Opaque)
}

// isOfUnknownArgument reports whether a state may have been refused only for an argument whose value is not known.
func isOfUnknownArgument(fault *diag.Diagnostic, run *staterun.Run, state int) bool {
	args := run.States[state].Args
	if !run.Declarations[state].Exists || !jinja.HoldsUnknown(args) {
		return false
	}
	isPlaced := false
	for key, arg := range args.All() {
		if line := fault.At.Line; line == args.KeyOrigin(key).Line || line == args.Origin(key).Line {
			if isPlaced = true; jinja.HoldsUnknown(arg) {
				return true
			}
		}
	}
	return !isPlaced || fault.At.Line == run.States[state].Origin.Line
}

// mayFind reports whether a requisite that matches nothing might match with a host's answers.
func (c *checker) mayFind(run *staterun.Run, missing sls.Requisite) bool {
	u := c.rendering.unknowns
	if u == nil || len(u.Origins) == 0 {
		return false
	}
	return u.MayHave(missing.Pattern) || slices.ContainsFunc(run.States, func(s sls.State) bool {
		return (missing.Module == "id" || missing.Module == s.Module) && (jinja.MayBe(s.ID, missing.Pattern) || jinja.MayBe(s.Name, missing.Pattern))
	})
}
