package hostcmd

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// endOfAnswer follows each subject's output, with its status. No path or name can hold its NUL bytes.
const endOfAnswer = "\x00\x00end "

// Each returns the Script of a [modules.ProbeKind] that calls the sh function "answer" for each subject. The subject's
// parts, which [Subject] has joined, are its arguments. What it prints on standard error is the reason for a failure.
func Each(definitions string) func(subjects []string) string {
	return func(subjects []string) string {
		var script strings.Builder
		script.WriteString(definitions + `one() { answer "$@" 2>&1; printf '\000\000end %s\n' "$?"; }` + "\n")
		for _, subject := range subjects {
			script.WriteString("one " + shell.Join(strings.Split(subject, "\x00")...) + "\n")
		}
		return script.String()
	}
}

// Subject joins the arguments of one call of "answer".
func Subject(parts ...string) string { return strings.Join(parts, "\x00") }

// SplitEach is the Split that goes with [Each].
func SplitEach(subjects []string, merged modules.Output) ([]modules.Output, error) {
	answers := make([]modules.Output, len(subjects))
	rest := merged.Stdout
	for i := range answers {
		text, after, found := strings.Cut(rest, endOfAnswer)
		status, after, _ := strings.Cut(after, "\n")
		code, err := strconv.Atoi(status)
		if rest = after; found && err == nil {
			answers[i] = modules.Output{Stdout: text, Status: code}
		} else { // the script ended before this subject
			answers[i] = modules.Output{Stderr: merged.Stderr, Status: cmp.Or(merged.Status, 1), Truncated: merged.Truncated}
		}
	}
	return answers, nil
}
