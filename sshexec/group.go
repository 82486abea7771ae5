package sshexec

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// A Group makes a [Job] run several commands, each with a result of its own. The job then has no
// Command and no Timeout. To attach a group, its Parts are not needed: if it never started, it ends with none run.
type Group struct {
	// Parts run in their order, from the first, as far as each leads to another. None starts once the link is known to be lost.
	Parts []Part
	// OnProgress, if set, is called on the goroutine of RunJob about once a second.
	OnProgress func(Progress)
	// Stream asks for the output of the running part as it comes.
	Stream bool
}

// A Part is one command of a [Group]. Without a Script it only tests its Premise.
type Part struct {
	Command
	// Premise, if set, is an sh condition. If it is false, the group ends before this part.
	Premise string
	// Repeatable spares the wait for the host's disk, which lets [Progress.Final] outlast a crash.
	Repeatable bool
	// Guard spares that wait too, right after a part that is not repeatable.
	Guard bool
	// Next is the later part that follows status 0, and Else the one that follows 1 to 124. With 0, the group ends.
	Next, Else int
}

// Progress says how far a [Group] has got.
type Progress struct {
	// Ended holds all the parts that have, in order.
	Ended []PartOutput
	// Running is the part that has started and has no status, or -1.
	Running int
	// Stdout and Stderr are what that has printed since the last report.
	Stdout, Stderr string
	// Final says that no other part has started, or will. After a crash, the next parts that did not wait for
	// the disk may have run as well: repeatable ones after a repeatable one, or guards after any other.
	Final bool
}

// PartOutput is what one part did.
type PartOutput struct {
	Part int
	Output
}

// maxGroupOutput bounds the output of all the parts that end between two polls.
const maxGroupOutput = 16 * MaxOutput

var errLogDamaged = errors.New("the host's log of the commands is damaged")

// A groupRun is the part of a jobRun that follows a group.
type groupRun struct {
	*Group
	progress Progress
	// prefix is a random spelling of "./", for the names of the parts' files.
	prefix string
	// stream has the output of the running part.
	stream *outputStream
}

func newGroupRun(group *Group) (*groupRun, error) {
	for _, part := range group.Parts {
		if err := checkCommands(part.Command, Command{Script: part.Premise}); err != nil {
			return nil, err
		}
	}
	g := &groupRun{Group: group, progress: Progress{Running: -1}, prefix: "./"}
	for _, letter := range []byte(rand.Text()[:12]) {
		for bit := range 4 {
			g.prefix += []string{"/", "./"}[letter>>bit&1]
		}
	}
	return g, nil
}

// definition returns the start of the wrapper, and sh that writes the parts' inputs beside that.
func (g *groupRun) definition() (start, inputs string) {
	var calls strings.Builder
	for i, part := range g.Parts {
		kind := "once"
		switch {
		case part.Script == "":
			kind = "look"
		case part.Repeatable:
			kind = "again"
		case part.Guard:
			kind = "guard"
		}
		// Nothing leads back to the first part, so 0 ends the group.
		calls.WriteString(shell.Join("plan_part", strconv.Itoa(i), kind, strconv.Itoa(part.Next), strconv.Itoa(part.Else), cmp.Or(part.Premise, ":"), part.Script) + "\n")
		if len(part.Stdin) > 0 {
			inputs += fmt.Sprintf(` && %s >"$plan_dir/$plan_script.in%d"`, shell.Printf(part.Stdin), i)
		}
	}
	return partsScript + shell.Function("plan_parts", calls.String()), inputs
}

// question returns the command that [groupRun.read] takes the answer of.
func (g *groupRun) question(job string, hasEnded bool) Command {
	from := 0
	if n := len(g.progress.Ended); n > 0 {
		from = g.progress.Ended[n-1].Part + 1
	}
	return Command{Script: shell.Join("plan_read_parts", job, strconv.Itoa(from), g.prefix, strconv.Itoa(MaxOutput+1), shell.Flag(hasEnded))}
}

// read brings the progress up to date. lastStatus is the job's own, or nil if it has none.
func (g *groupRun) read(answer Output, lastStatus *int, warn func(string)) error {
	if answer.Status != 0 || answer.Truncated {
		return errRecordGone
	}
	sections := strings.Split(answer.Stdout, "\n==> "+g.prefix)
	log, _, _ := strings.Cut(sections[0], "==> /dev/null <==")
	pid, log, _ := strings.Cut(log, "\n")
	ended, running, err := parseLog(log, lastStatus)
	if isBehind := len(ended) < len(g.progress.Ended); err != nil || (isBehind && lastStatus != nil) {
		return errLogDamaged
	} else if isBehind {
		return nil // a crash has taken lines that a poll had read
	}
	files := map[string]string{}
	for _, section := range sections[1:] {
		name, text, _ := strings.Cut(section, " <==\n")
		files[name] = text
	}
	for _, part := range ended[len(g.progress.Ended):] {
		name := strconv.Itoa(part.Part)
		part.PID, _ = strconv.Atoi(pid)
		part.Stdout, part.Stderr = files[name+".out"], files[name+".err"]
		for _, text := range []*string{&part.Stdout, &part.Stderr} {
			if len(*text) > MaxOutput {
				*text, part.Truncated = withRemark((*text)[:MaxOutput], cutRemark), true
				warn(cutWarning)
			}
		}
		g.progress.Ended = append(g.progress.Ended, part)
	}
	if running != g.progress.Running {
		g.progress.Running, g.stream = running, nil
	}
	return nil
}

// parseLog reads lines of a part's number and the status of the part before it.
func parseLog(log string, lastStatus *int) (ended []PartOutput, running int, err error) {
	running = -1
	for line := range strings.Lines(log) {
		var part, status int
		if strings.HasPrefix(line, "withdrawn") {
			return ended, -1, nil
		}
		if _, err := fmt.Sscan(line, &part, &status); err != nil || part <= running {
			return nil, -1, errLogDamaged
		}
		if running >= 0 {
			ended = append(ended, PartOutput{running, Output{Status: status}})
		}
		running = part
	}
	if lastStatus != nil && running >= 0 {
		return append(ended, PartOutput{running, Output{Status: *lastStatus}}), -1, nil
	}
	return ended, running, nil
}

// polls returns the commands whose answers [groupRun.report] takes.
func (g *groupRun) polls(job string) []Command {
	commands := []Command{g.question(job, false)}
	if g.stream != nil {
		commands = append(commands, g.stream.peeks(job, strconv.Itoa(g.progress.Running)+".")...)
	}
	return commands
}

// report tells the caller what a poll has found. A log that cannot be read is left for the job's end to explain.
func (g *groupRun) report(answers []Output, warn func(string)) {
	if g.read(answers[0], nil, warn) != nil || g.OnProgress == nil {
		return
	}
	if g.stream != nil {
		for i, answer := range answers[1:] {
			g.stream.pass(i, wholeRunes(answer.Stdout))
		}
	} else if p := &g.progress; g.Stream && p.Running >= 0 {
		g.stream = &outputStream{emit: [2]func(string){func(text string) { p.Stdout = text }, func(text string) { p.Stderr = text }}}
	}
	news := g.progress
	news.Ended, g.progress.Stdout, g.progress.Stderr = slices.Clip(news.Ended), "", ""
	g.OnProgress(news)
}

// collect takes the results of a group that has ended. If its disk filled up, that was under the last part.
func (g *groupRun) collect(job, answer Output, disk string, warn func(string)) error {
	if err := g.read(answer, &job.Status, warn); err != nil {
		return &UnknownOutcomeError{Err: err}
	}
	if n := len(g.progress.Ended); n > 0 && diskWasFull(disk, g.progress.Ended[n-1].Output) {
		markFullDisk(&g.progress.Ended[n-1].Output, warn)
	}
	g.progress.Final = true
	return nil
}

// salvage reads the log of a group whose outcome is unknown, and whose wrapper is gone. Its error is one of the link.
func (r *jobRun) salvage(ctx context.Context, l *link) error {
	script := r.host.peer.runScript(r.group.question(r.name, false))
	answer, err := r.host.one(ctx, l, request{script: script, leaseOptional: true, limit: maxGroupOutput})
	r.group.progress.Final = err == nil && r.group.read(answer, nil, r.host.warn) == nil
	return err
}
