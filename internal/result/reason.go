package result

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/value"
)

// Reason says why a host did not succeed. For a state run it is about the first state that failed.
func (r *Return) Reason() string {
	switch {
	case r.Status == Succeeded:
		return ""
	case r.Cause != "" || !r.Answered():
		return r.Cause
	case len(r.Errors) > 1 && strings.HasSuffix(r.Errors[0], ":"): // only a heading
		return FirstLine(r.Errors[1])
	case len(r.Errors) > 0:
		return FirstLine(r.Errors[0])
	case r.Shape == OfValue && strings.HasPrefix(outputOf(r.Data), "ERROR: "):
		return FirstLine(outputOf(r.Data))
	case r.Shape == OfValue:
		return fmt.Sprintf("retcode %d: %s", r.Retcode, cmp.Or(lastLine(outputOf(r.Data)), "no output"))
	}
	var first *State
	for i := range r.States {
		if s := &r.States[i]; s.Failed() && (first == nil || s.RunNum < first.RunNum) {
			first = s
		}
	}
	if first == nil {
		return ""
	}
	return first.Label() + ": " + first.Reason()
}

// ReasonInCommon is Reason without what differs between hosts that failed alike: their names, and all numbers.
func (r *Return) ReasonInCommon() string {
	if r.Status == NotStarted {
		return r.Cause // the hosts that it names are those in the way
	}
	return strings.Join(strings.FieldsFunc(strings.ReplaceAll(r.Reason(), r.Host, ""), unicode.IsDigit), "")
}

// Reason is the comment of a state that failed, with the last words of its command if it ran one.
func (s *State) Reason() string {
	retcode := field[int](s.Changes, "retcode")
	if retcode == 0 {
		return strings.TrimSpace(s.Comment)
	}
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", retcode, lastLine(outputOf(s.Changes))), ": ")
}

// outputOf returns what a command printed if v is a command's result, and else v as text.
func outputOf(v value.Value) string {
	if m, ok := v.(*value.Map); ok && m.Has("stderr") {
		return cmp.Or(field[string](m, "stderr"), field[string](m, "stdout"))
	}
	return value.Str(v)
}

// FirstLine returns an error's message without the excerpt of a file that may follow it.
func FirstLine(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return line
}

func lastLine(s string) string {
	s = strings.TrimSpace(s)
	return s[strings.LastIndexByte(s, '\n')+1:]
}

// Outcome is the status in a word or two, which for a state run that succeeded tell whether it changed anything.
func (r *Return) Outcome(test bool) string {
	switch {
	case r.Status != Succeeded || r.Shape != OfStates:
		return string(r.Status)
	case !r.Changed():
		return "unchanged"
	case test:
		return "would change"
	}
	return "changed"
}

// Outcome is the state's result in a word or two.
func (s *State) Outcome() string {
	switch {
	case s.Failed():
		return "failed"
	case s.Verdict == WouldChange:
		return "would change"
	case s.Changed():
		return "changed"
	case s.Skipped || s.NotRun:
		return "skipped"
	case s.Acted: // as by sending a request
		return "done"
	}
	return "unchanged"
}
