package sim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/scenario"
)

// The promises of a patch night.
const (
	limitHolds    scenario.Rule = "no limit is exceeded"
	locksHold     scenario.Rule = "a host is changed only under its job's lock"
	pausesHold    scenario.Rule = "a pause and a bake hold the next wave back"
	gateHolds     scenario.Rule = "a host starts only after the gate"
	deadlineHolds scenario.Rule = "no host starts after the deadline"
	skipHolds     scenario.Rule = "a skipped host is left alone, and reported"
	oneCopy       scenario.Rule = "only one copy of a job goes on"
)

// noticeTime is how long a dead host may go unnoticed: a host that has passed the survey may be out of reach for a while before it starts.
const noticeTime = 3 * patience

var gateHost = regexp.MustCompile(`PLAN_HOST=(\w+)`)

func stamp(at time.Time) string { return at.UTC().Format("15:04:05.000") }

func howItEnded(p *process, report *result.Report, err error) string {
	switch {
	case p.dead:
		return "killed"
	case report == nil:
		return fmt.Sprint(err)
	}
	text := fmt.Sprint("exit ", report.ExitStatus(), " ", report.Course().Stopped, report.Course().Errors)
	for _, ret := range result.ByHostOverall(report.Outcomes()) {
		text += fmt.Sprintf("\n\t\t%s %s %s", ret.Host, ret.Status, ret.Reason())
	}
	return text
}

func (w *world) wasUnlockedByHand() bool {
	return slices.ContainsFunc(w.struck, func(f fault) bool { return f.Kind == unlockedByHand })
}

func checkLockAtStart(w *world, h *host, e *scenario.Entry) {
	if h.locks[e.Owner] == "" && !w.wasUnlockedByHand() {
		w.violate(locksHold, "%s ran %s of %s, and has the locks %v", h.name, e.Name, e.Owner, h.locks)
	}
}

// auditProcess checks what a process has left. The world is locked.
func (t *team) auditProcess(p *process, order *engine.ResumeOptions, report *result.Report, err error) {
	j := t.job()
	for _, e := range p.run.Events {
		if e.Kind == result.HostFinished && e.Return.Status == result.Failed {
			j.restarts[e.Host]++
		}
		if skip, is := j.skipped[e.Host]; is && e.Kind == result.HostStarted && skip[1].IsZero() {
			j.skipped[e.Host] = [2]time.Time{skip[0], e.Time}
			if order != nil && order.Skip == e.Host {
				t.violate(skipHolds, "%s started in process %d", e.Host, p.number)
			}
		}
	}
	if _, isStale := errors.AsType[*lock.StaleError](err); isStale {
		t.violate(oneCopy, "the rightful copy was refused: %v", err)
	}
	if report == nil || p.run.Disturbed || !report.Course().Finished {
		return
	}
	if order != nil && order.Skip != "" && report.ExitStatus() == 0 {
		t.violate(skipHolds, "the job succeeded without %s", order.Skip)
	}
	// Which hosts could be reached is only plain to see without faults.
	for _, ret := range result.ByHostOverall(report.Outcomes()) {
		isLocked, course := t.hosts[ret.Host].locks[j.jid] != "", report.Course()
		_, isSkipped := j.skipped[ret.Host]
		switch {
		case len(t.struck) > 0:
		case isLocked && !course.Paused():
			t.violate(locksHold, "%s is still locked after process %d", ret.Host, p.number)
		case t.night.Reboot && len(t.night.Teams) > 1: // the other team may have had it down when it was to be locked
		case t.plan.Queue && strings.Contains(course.Stopped, " is still locked "): // it paused while it waited for its locks
		case !isLocked && course.Paused() && ret.Status == result.NotStarted && !isSkipped && !t.plan.Parallel:
			t.violate(locksHold, "%s is not locked, though its job is paused", ret.Host)
		}
	}
}

// try is the time from a host's first command of a step to the end of its last.
type try struct {
	team      *team
	job       *teamJob
	step      string
	host      string
	from, to  time.Time
	succeeded bool
	failed    bool
}

func (t try) String() string {
	return fmt.Sprintf("%s to %s: %s, %s of %s, succeeded %t", stamp(t.from), stamp(t.to), t.host, t.step, t.job.jid, t.succeeded)
}

func (t try) covers(at time.Time) bool { return !t.from.After(at) && t.to.After(at) }

func triesOf(w *world, teams []*team) (tries []try) {
	for _, tm := range teams {
		for _, j := range tm.jobs {
			for _, name := range rackedHosts {
				var own []try
				for _, e := range w.hosts[name].entries {
					step, command, _ := strings.Cut(e.Name, "_")
					if e.Owner != j.jid || j.jid == "" { // a reboot has no owner, and a job that died at once no ID
						continue
					}
					if "_"+command == firstCommand {
						own = append(own, try{team: tm, job: j, step: step, host: name, from: e.Start})
					} else if len(own) == 0 || own[len(own)-1].succeeded || own[len(own)-1].failed {
						w.violate(scenario.AtMostOnce, "%s ran %s of %s on its own", name, e.Name, j.jid)
						continue
					}
					last := &own[len(own)-1]
					last.to, last.failed = latest(e.Start, e.End), e.Failed
					last.succeeded = "_"+command == lastCommand && !e.Failed && !e.End.IsZero()
				}
				tries = append(tries, own...)
			}
		}
	}
	slices.SortStableFunc(tries, func(a, b try) int { return a.from.Compare(b.from) })
	return tries
}

func auditNight(w *world, n night, teams []*team) {
	tries := triesOf(w, teams)
	for i, t := range tries {
		auditStart(w, n, t, tries[:i])
	}
	for _, tm := range teams {
		for _, j := range tm.jobs {
			own := slices.DeleteFunc(slices.Clone(tries), func(t try) bool { return t.job != j })
			auditJob(w, tm, j, own)
			auditDeadline(w, j)
		}
	}
}

// auditStart holds the start of a try against the bounds that it had to keep.
func auditStart(w *world, n night, t try, earlier []try) {
	inBatch, inRack, failed := 1, map[string]bool{t.host: true}, map[string]bool{}
	for _, other := range earlier {
		if other.job == t.job && other.step == t.step {
			failed[other.host] = other.failed
		}
		if !other.covers(t.from) || (other.job != t.job && w.wasUnlockedByHand()) {
			continue
		}
		if other.host == t.host {
			w.violate(locksHold, "two jobs worked on one host:\n%v\n%v", other, t)
		}
		if other.job == t.job && other.step == t.step {
			inBatch++
		}
		if rackOf(other.host) == rackOf(t.host) {
			inRack[other.host] = true
		}
	}
	if inBatch > max(t.team.plan.Size, t.team.plan.Canary) {
		w.violate(scenario.WithinBatch, "%d hosts were at work with %v", inBatch, t)
	}
	// A host that is taken up was admitted long before its first command, when fewer may have been out.
	admitted := t.from
	for _, e := range t.job.events {
		if e.Kind == result.HostStarted && e.Host == t.host && e.Time.Before(admitted) && !slices.ContainsFunc(earlier, func(o try) bool { return o.job == t.job && o.host == t.host && o.to.After(e.Time) }) {
			admitted = e.Time
		}
	}
	out := map[string]bool{t.host: true}
	for _, mate := range rackedHosts {
		failedBefore := failed[mate] && slices.ContainsFunc(t.job.events, func(e result.Event) bool {
			return e.Kind == result.HostFinished && e.Host == mate && e.Return.Status == result.Failed && e.Time.Before(admitted)
		})
		wasDead := slices.ContainsFunc(w.losses, func(l scenario.Loss) bool {
			return l.Host == mate && l.From.Add(noticeTime).Before(admitted) && l.To.After(t.from)
		})
		if rackOf(mate) == rackOf(t.host) && (wasDead || (failedBefore && len(w.struck) == 0)) {
			out[mate] = true
		}
	}
	if n.Limit > 0 && max(len(inRack), len(out)) > n.Limit {
		w.violate(limitHolds, "%v were at work, and %v out, with %v", inRack, out, t)
	}
	if t.team.plan.GateShut > 0 && !slices.ContainsFunc(t.job.gateLog, func(p gatePass) bool { return p.host == t.host && p.at.Before(t.from) }) {
		w.violate(gateHolds, "%v", t)
	}
}

func auditJob(w *world, tm *team, j *teamJob, tries []try) {
	for i, hosts := range tm.plan.Steps {
		own := slices.DeleteFunc(slices.Clone(tries), func(t try) bool { return t.step != fmt.Sprint("s", i) })
		for _, host := range hosts {
			ofHost := slices.DeleteFunc(slices.Clone(own), func(t try) bool { return t.host != host })
			if len(ofHost) > 1+j.restarts[host] {
				w.violate(scenario.AtMostOnce, "%s ran %d times in %s", host, len(ofHost), j.jid)
			}
			if j.succeeded && (len(ofHost) == 0 || !ofHost[len(ofHost)-1].succeeded) {
				w.violate(scenario.SuccessHappened, "%s succeeded, and %s did not", j.jid, host)
			}
		}
		if i > 0 && tm.plan.PauseStep && len(own) > 0 && (len(j.approvals) == 0 || own[0].from.Before(j.approvals[0])) {
			w.violate(pausesHold, "it came before the approval: %v", own[0])
		}
		// A host whose outcome is unknown may have succeeded unseen, and another then takes its place as the canary.
		canary := slices.IndexFunc(own, func(t try) bool { return t.succeeded })
		if tm.plan.Canary == 0 || len(j.unknown) > 0 || canary < 0 || canary == len(own)-1 {
			continue
		}
		next := own[canary+1]
		if tm.plan.Pause && !slices.ContainsFunc(j.approvals, func(at time.Time) bool { return at.After(own[canary].to) && at.Before(next.from) }) {
			w.violate(pausesHold, "it came without an approval: %v", next)
		}
		if next.from.Sub(own[canary].to) < tm.plan.Bake {
			w.violate(pausesHold, "it came before the canary had baked: %v", next)
		}
	}
}

func auditDeadline(w *world, j *teamJob) {
	var deadline time.Time
	begun := map[string]bool{}
	for _, e := range j.events {
		switch {
		case e.Kind == result.JobStarted && !e.Job.Resumed:
			deadline = e.Job.Deadline
		case e.Kind == result.JobStarted && e.Job.Deadline.IsZero() && len(w.struck) > 0:
			return // it may have died after it had spent the deadline, and before it said so
		case e.Kind == result.Interrupted && e.Code == diag.Paused && strings.HasPrefix(e.Text, "the window"):
			return
		case e.Kind == result.HostStarted && !begun[e.Host] && !deadline.IsZero() && e.Time.After(deadline.Add(maxOpenTime)):
			w.violate(deadlineHolds, "%s started at %s", e.Host, stamp(e.Time))
		case e.Kind == result.HostStarted:
			begun[e.Host] = true
		}
	}
}

func describeNight(w *world, teams []*team) string {
	var text strings.Builder
	for _, violation := range w.violations {
		fmt.Fprintln(&text, "VIOLATION", violation)
	}
	fmt.Fprintf(&text, "%+v\n", teams[0].night)
	for _, f := range w.struck {
		fmt.Fprintln(&text, "fault:", f)
	}
	for i, tm := range teams {
		fmt.Fprintf(&text, "team %d:\n\t%s\n", i, strings.Join(tm.log[:min(len(tm.log), 30)], "\n\t"))
	}
	for _, t := range triesOf(w, teams) {
		fmt.Fprintln(&text, t)
	}
	return text.String()
}
