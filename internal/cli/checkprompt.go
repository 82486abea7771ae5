package cli

import (
	"fmt"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/text/english"
)

// shownFaults is how many faults stand above the question.
const shownFaults = 20

// faultConfirmer returns a way to ask whether a job may start with faults, or nil if nobody is at a terminal.
func (s *session) faultConfirmer(progress output.Progress) func(faults []string) bool {
	if !isTerminal(s.Stdin) || !isTerminal(s.Stderr) {
		return nil
	}
	return func(faults []string) (starts bool) {
		progress.Pause(func() {
			for _, fault := range faults[:min(len(faults), shownFaults)] {
				fmt.Fprintln(s.Stderr, words.Line(fault))
			}
			if len(faults) > shownFaults {
				fmt.Fprintf(s.Stderr, "and %d more, which 'plan check' shows\n", len(faults)-shownFaults)
			}
			starts = s.askYesOrNo("The files have " + english.Count(len(faults), "fault") + ". Start all the same? [y/n] ")
		})
		return starts
	}
}
