package sim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/sshexec"
)

const (
	// patience is the job's --timeout.
	patience = 30 * time.Second
	// keepalive is how long a link may be silent before it counts as lost.
	keepalive = 15 * time.Second
	// A host goes down a moment after its reboot command, and takes a while to return.
	shutdownTime = 100 * time.Millisecond
	bootTime     = 5 * time.Second
)

// host is a machine in memory. What happens in time is noted ahead, and is
// caught up with when the host is next asked, or when a group's part ends.
type host struct {
	name  string
	world *world

	boots int
	// downAt is when a reboot that was asked for begins, and upAt when the last boot ends.
	downAt, upAt time.Time
	// cuts counts the times that its links were lost.
	cuts                    int
	stalledUntil, awayUntil time.Time

	jobs map[string]*job // its job folders, by ID
	// marks holds the IDs of the jobs that this boot started. They outlast the folders.
	marks map[string]bool
	// logins counts the changes of login. One login cannot see another's jobs.
	logins int
	// rebooted holds the IDs of this boot's reboot commands.
	rebooted map[string]bool
	// hasLease is set while the job's lease file is there. Another job holds the host until lentUntil.
	hasLease  bool
	lentUntil time.Time
	// untidy is set once a link could not clean up, and said so.
	untidy bool

	lockStore
	watchdogs
	// keepStore is nil unless the test is of undo.
	keepStore    *keepStore
	entries      []*scenario.Entry
	files        map[string]bool
	started      map[string]bool // its services
	needsReboot  bool
	interpreters map[string]*interpreter
}

type job struct {
	endsAt time.Time
	output sshexec.Output
	// lost is why it will never have a status.
	lost *sshexec.UnknownOutcomeError
	// lease is the one that it was started under, or nil. That holds while it runs.
	lease *sshexec.Lease
	// group is nil for a job of one command. Otherwise endsAt is the end of its running part.
	group *group
}

func newHost(w *world, name string) *host {
	return &host{name: name, world: w, jobs: map[string]*job{}, marks: map[string]bool{}, rebooted: map[string]bool{}, files: map[string]bool{}, started: map[string]bool{}, interpreters: map[string]*interpreter{}}
}

func (h *host) boot() sshexec.Boot { return sshexec.Boot(fmt.Sprint("boot", h.boots)) }

// catchUp begins a reboot, and the parts of groups, whose time has come.
func (h *host) catchUp() {
	if !h.downAt.IsZero() && !time.Now().Before(h.downAt) {
		h.goDown(h.downAt, bootTime)
	}
	for _, id := range slices.Sorted(maps.Keys(h.jobs)) {
		h.advance(id, h.jobs[id])
	}
	h.catchUpWatchdogs()
}

func (h *host) crash(length time.Duration) { h.goDown(time.Now(), length) }

func (h *host) goDown(at time.Time, length time.Duration) {
	h.downAt, h.upAt = time.Time{}, at.Add(length)
	h.boots++
	h.cuts++
	h.needsReboot, h.hasLease = false, false
	clear(h.rebooted)
	clear(h.marks)
	for _, e := range h.entries {
		if e.End.After(at) && e.Name == "" {
			e.End = h.upAt
		} else if e.End.After(at) {
			e.End = time.Time{}
		}
	}
	for _, j := range h.jobs {
		isInGroup := j.group != nil && !j.group.isOver
		if isInGroup {
			j.group.crash(at.Nanosecond() / 1000)
		}
		if j.endsAt.After(at) || isInGroup {
			j.endsAt, j.lost = at, &sshexec.UnknownOutcomeError{NewBoot: true, Err: errCrashed}
		}
	}
}

func (h *host) goAway(length time.Duration) {
	h.cuts++
	h.awayUntil = latest(h.awayUntil, time.Now().Add(length))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// answersAt is when the host can next be reached.
func (h *host) answersAt() time.Time {
	h.catchUp()
	return latest(h.upAt, h.awayUntil)
}

func (h *host) runningJobs() []*job {
	return slices.DeleteFunc(slices.Collect(maps.Values(h.jobs)), func(j *job) bool { return j.lost != nil || !j.endsAt.After(time.Now()) })
}

// killWrappers leaves the commands running, with nobody to note their status.
func (h *host) killWrappers() bool {
	running := h.runningJobs()
	for _, j := range running {
		j.lost = &sshexec.UnknownOutcomeError{Err: errKilled}
	}
	return len(running) > 0
}

func (h *host) deleteJobs() (hadAny bool) {
	defer clear(h.jobs)
	return len(h.jobs) > 0
}

func (h *host) changeLogin() {
	h.logins++
	clear(h.jobs)
	clear(h.marks)
}

// lendLease lets another job take the host, if the lease is free.
func (h *host) lendLease(p *process, length time.Duration) bool {
	if (!p.dead && p.peer(h).leaseUsers > 0) || len(h.runningJobs()) > 0 || h.answersAt().After(time.Now()) {
		return false
	}
	h.lentUntil = time.Now().Add(length)
	return true
}

func (h *host) note(m scenario.Mark, start, end time.Time) *scenario.Entry {
	e := &scenario.Entry{Mark: m, Host: h.name, Number: 1, Start: start, End: end}
	for _, earlier := range h.entries {
		if earlier.Name == m.Name && earlier.Owner == m.Owner {
			e.Number++
		}
	}
	h.entries = append(h.entries, e)
	return e
}

func (h *host) reboot(at time.Time) {
	if h.isShut() {
		h.world.violate(noShutReboot, "%s was", h.name)
	}
	if h.downAt.IsZero() {
		h.downAt = at.Add(shutdownTime)
	}
	h.note(scenario.Mark{}, at, h.downAt.Add(bootTime))
}

var createsPath = regexp.MustCompile(regexp.QuoteMeta(scenario.PresentPath) + "|" + regexp.QuoteMeta(scenario.MissingPath))

// execute stands in for sh. It knows a script by a word in it, and says when it ends.
func (h *host) execute(script string) (out sshexec.Output, endsAt time.Time) {
	if out, endsAt, served := h.serveUndoable(script); served {
		return out, endsAt
	}
	if out, endsAt, served := h.serveWatchdog(script); served {
		return out, endsAt
	}
	if out, endsAt, served := h.servePython(script); served {
		return out, endsAt
	}
	now := time.Now()
	verb, subject, _ := strings.Cut(script, " ")
	m, isMarked := scenario.FindMark(script)
	switch {
	case strings.Contains(script, lockFile):
		out.Stdout = h.serveLock(script)
	case strings.Contains(script, "dpkg-query"):
		out, now = h.serveApt(script)
	case verb == hasFile:
		for name := range strings.FieldsSeq(subject) {
			out.Stdout += fmt.Sprintln(h.files[name])
		}
	case verb == isStarted:
		out.Stdout = fmt.Sprint(h.started[subject])
	case verb == writeFile:
		if !h.files[m.Name] {
			h.files[m.Name] = true
			h.note(m, now, now)
		}
	case isMarked:
		out, now = h.runMark(m)
		h.started[m.Name] = h.started[m.Name] || (verb == startService && out.Status == 0)
	case strings.Contains(script, "/run/reboot-required"):
		if h.needsReboot {
			out.Stdout = "because /run/reboot-required exists\n"
		}
	case createsPath.MatchString(script):
		for _, path := range createsPath.FindAllString(script, -1) {
			out.Stdout += map[string]string{scenario.PresentPath: "y\n", scenario.MissingPath: "n\n"}[path]
		}
	case script != ":":
		h.world.violate(understood, "%s cannot run %.200q", h.name, script)
	}
	return out, now
}

func (h *host) runMark(m scenario.Mark) (out sshexec.Output, endsAt time.Time) {
	now := time.Now()
	e := h.note(m, now, now.Add(time.Duration(m.Millis+1)*time.Millisecond))
	if h.world.onMark != nil {
		h.world.onMark(h, e)
	}
	out.Stdout = m.Output(h.name, e.Number) + "\n"
	if e.Failed = m.Fails(h.name, e.Number, h.world.mended[m.Work(h.name)]); e.Failed {
		out.Status = 1
	}
	switch m.Outcome {
	case scenario.AsksForReboot:
		h.needsReboot = true
	case scenario.Reboots:
		h.reboot(e.End)
	}
	return out, e.End
}

func (h *host) run(commands []sshexec.Command) []sshexec.Output {
	outputs := make([]sshexec.Output, len(commands))
	for i, command := range commands {
		outputs[i], _ = h.execute(command.Script)
	}
	return outputs
}
