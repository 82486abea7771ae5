package sshexec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

func (r *jobRun) conclude(l *link, state string, report *wire.Reply) error {
	unknown := func(newBoot bool, why string) error {
		return &UnknownOutcomeError{NewBoot: newBoot, Err: errors.New(why)}
	}
	switch {
	case state == stateEnded:
		return r.collect(report)
	case state == stateFull:
		return fmt.Errorf("%w: no folder for it on the host (/var/lib/sshplan, ~/.sshplan, $TMPDIR, /var/tmp, /tmp, /run, /dev/shm, $HOME) can be written; free some space or inodes (see df and df -i)", ErrNotRun)
	case state == stateUnstarted:
		r.host.Forget(r.ID)
		return fmt.Errorf("%w: the host could not start a process for it; check its memory, process limit, disk space and free inodes", ErrNotRun)
	case state == stateCrashed || (l.boot != "" && !r.sameBoot(l)):
		return unknown(true, "the host restarted before the command left a status")
	case state == stateForeign:
		return &UnknownOutcomeError{Err: errLoginChanged}
	case state == stateMissing || state == stateUnclaimed || state == stateRemoved:
		return &UnknownOutcomeError{Err: errRecordGone}
	}
	return unknown(false, "the command was killed before it left a status")
}

func (r *jobRun) collect(report *wire.Reply) error {
	outputs, err := outputsOf(report, 1+len(r.afterwards()))
	if err != nil {
		return &UnknownOutcomeError{Err: err}
	}
	if _, gone := report.Note("output"); gone {
		return &UnknownOutcomeError{Err: fmt.Errorf("the command ended with status %d, but its output is gone from the host", outputs[0].Status)}
	}
	note, _ := report.Note("ended")
	pid, how, _ := strings.Cut(note, " ")
	output := outputs[0]
	output.PID, _ = strconv.Atoi(pid)
	output.TimedOut = how == "timeout"
	disk, _ := report.Note("disk")
	if r.group != nil {
		r.result.Then = outputs[2:]
		return r.group.collect(output, outputs[1], disk, r.host.warn)
	}
	// The first release's wrapper says "full" in its record.
	switch {
	case how == "full" || diskWasFull(disk, output):
		markFullDisk(&output, r.host.warn)
	case output.Truncated:
		r.host.warn(cutWarning)
	}
	if r.stream != nil {
		r.stream.finish(output)
	}
	r.result = JobResult{Output: output, Then: outputs[1:]}
	return nil
}

func markFullDisk(output *Output, warn func(string)) {
	const remark = "output may be cut: the host's disk was full"
	output.Stdout, output.Stderr, output.Truncated = withRemark(output.Stdout, remark), withRemark(output.Stderr, remark), true
	warn("a command's " + remark)
}

// diskWasFull judges a job's output, given what the host saw of its disk: "full",
// "tight" or nothing. A disk may fill and be freed between two looks, so two
// lesser signs count as well.
func diskWasFull(disk string, output Output) bool {
	const block = 1024
	endsWithBlock, complains := false, false
	for _, text := range []string{output.Stdout, output.Stderr} {
		endsWithBlock = endsWithBlock || (text != "" && len(text)%block == 0)
		complains = complains || strings.Contains(text, "write error: No space left on device")
	}
	if disk == "tight" {
		return endsWithBlock || complains
	}
	return disk == "full" || (endsWithBlock && complains)
}
