package result

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
)

// Report is the one fold of a job's events. It holds at any moment: while the
// job runs, after it was killed, and across resumes. The zero Report is ready,
// and its methods may be called at once. It keeps what events point to, which
// must not change afterwards.
type Report struct {
	mu       sync.Mutex
	course   Course
	steps    []*step // in the order that they first started
	byPath   map[string]*step
	rollouts []*rollout // likewise
	byJID    map[string]*rollout
	notRun   []Event // the latest of each plan
}

// Course is what is known of a job as a whole.
type Course struct {
	Job
	// Started is the first start, and Last the time of the latest event.
	Started, Last time.Time
	Finished      bool
	Interrupted   bool
	// Stopped says why the job stopped short, and Errors why its plan did not compile.
	Stopped string
	Errors  []string
	// ErrorCode is that of the first of Errors or, without any, says what a resume must be told.
	ErrorCode diag.Code
	// Locked counts the hosts that the job has left locked.
	Locked int
	// Decisions holds the events that say who approved, skipped or took over, from all its processes.
	Decisions []Event
}

// Paused reports whether the job has ended to wait for a person.
func (c Course) Paused() bool {
	return c.Finished && (c.ErrorCode == diag.Paused || c.ErrorCode == diag.AwaitsApproval)
}

type step struct {
	path     string
	state    State
	finished bool
}

type rollout struct {
	Rollout
	jid, step  string
	stopped    string
	hosts      map[string]*host
	notRun     map[string][]string
	mayHaveRun map[string][]string
}

type host struct {
	finished *Return
	activity Activity
	// earlier holds the states that had changed something when the host was started again.
	earlier []State
	// warnings holds those that were logged since it last started over.
	warnings []string
}

// states returns the results so far.
func (h *host) states() []State {
	if h.finished != nil {
		return h.finished.States
	}
	return h.activity.Done
}

// changes returns the states that are known to have changed the host.
func (h *host) changes() []State {
	if h == nil {
		return nil
	}
	states := h.activity.soFar(h.activity.Since, h.earlier).States
	if h.finished != nil {
		states = h.finished.States
	}
	return slices.DeleteFunc(slices.Clone(states), func(s State) bool { return !s.Changed() })
}

// Activity is what a host that has started and not finished is doing.
type Activity struct {
	JID, Host string
	Function  string
	// Since is when it began what it does now.
	Since time.Time
	// Done holds the states that have finished, and Current the names of the one that has not.
	Done    []State
	Current *State
	// Total is the number of its states, or 0 if that is not known.
	Total     int
	Rebooting bool
	LinkLost  bool
	// WaitingFor is set while it waits for something outside itself.
	WaitingFor string
}

// Add folds in the next event.
func (r *Report) Add(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.course.Started.IsZero() {
		r.course.Started = e.Time
	}
	r.course.Last = e.Time
	switch {
	case e.Kind == JobStarted && e.Job != nil:
		r.course, r.notRun = Course{Job: *e.Job, Started: r.course.Started, Last: e.Time, Decisions: r.course.Decisions}, nil
	case e.Kind == JobFinished:
		r.course.Finished, r.course.Stopped, r.course.Errors, r.course.ErrorCode = true, e.Text, e.Errors, e.Code
		r.course.Locked = e.Count
	case e.Kind == Approved || e.Kind == Skipped || e.Kind == TakenOver:
		r.course.Decisions = append(slices.Clip(r.course.Decisions), e)
	case e.Kind == NotRun && e.Host == "":
		r.notRun = append(r.notRun, e)
	case e.Kind == Interrupted:
		r.course.Interrupted = true
	case (e.Kind == StepStarted || e.Kind == StepFinished) && e.State != nil:
		r.addStep(e)
	case e.Kind == RolloutStarted && e.Rollout != nil:
		r.addRollout(e)
	case r.byJID[e.JID] != nil:
		r.byJID[e.JID].add(e)
	}
}

func (r *Report) addStep(e Event) {
	// A step of a plan begins or ends only if that plan is being run anew.
	r.notRun = slices.DeleteFunc(r.notRun, func(left Event) bool { return strings.HasPrefix(e.Step, left.Step+"/") })
	s := r.byPath[e.Step]
	if s == nil {
		if r.byPath == nil {
			r.byPath = map[string]*step{}
		}
		s = &step{path: e.Step}
		r.byPath[e.Step], r.steps = s, append(r.steps, s)
	}
	s.state, s.finished = *e.State, e.Kind == StepFinished
	if !s.finished {
		s.state.Started = e.Time
	}
	if jid := s.state.HighstateOf; jid != "" {
		s.state.Highstate = Highstate(r.byJID[jid].returns(e.Time))
	}
}

func (r *Report) addRollout(e Event) {
	ro := r.byJID[e.JID]
	if ro == nil {
		if r.byJID == nil {
			r.byJID = map[string]*rollout{}
		}
		ro = &rollout{jid: e.JID, hosts: map[string]*host{}, notRun: map[string][]string{}, mayHaveRun: map[string][]string{}}
		r.byJID[e.JID], r.rollouts = ro, append(r.rollouts, ro)
	}
	ro.Rollout, ro.step, ro.stopped = *e.Rollout, e.Step, ""
}

func (ro *rollout) add(e Event) {
	switch h := ro.hosts[e.Host]; {
	case e.Kind == RolloutStopped:
		ro.stopped = e.Text
	case e.Kind == NotRun:
		ro.notRun[e.Host] = e.Names
	case e.Kind == MayHaveRun:
		ro.mayHaveRun[e.Host] = e.Names
	case e.Kind == HostStarted:
		ro.hosts[e.Host] = &host{earlier: h.changes(), activity: Activity{JID: ro.jid, Host: e.Host, Function: ro.Function, Since: e.Time, Total: e.Count}}
		if h != nil && (h.finished == nil || !h.finished.Answered()) {
			ro.hosts[e.Host].warnings = h.warnings // it is taken up where it was
		}
	case e.Kind == HostFinished && e.Return != nil:
		ret := e.Return
		if !ret.Answered() && len(ret.States) == 0 {
			ret = new(ret.WithStates(h.changes())) // it could not be taken up, and what it has changed stays so
		}
		if ro.hosts[e.Host] = (&host{finished: ret}); h != nil {
			ro.hosts[e.Host].warnings = h.warnings
		}
	case e.Kind == Warned && h != nil:
		h.warnings = append(h.warnings, e.Text)
	case h != nil && h.finished == nil:
		if h.activity.Add(e); e.Kind == StateFinished {
			delete(ro.notRun, e.Host) // the run has begun anew, and will say what it leaves out
			delete(ro.mayHaveRun, e.Host)
		}
	}
}

// Add folds in the next event about the host.
func (a *Activity) Add(e Event) {
	switch e.Kind {
	case StateStarted:
		a.Current, a.Since, a.Total, a.WaitingFor = e.State, e.Time, max(a.Total, e.Count), ""
	case StateFinished:
		a.finish(e.State)
	case Rebooting:
		a.Rebooting, a.Since = true, e.Time
	case Booted:
		a.Rebooting, a.LinkLost, a.WaitingFor = false, false, ""
	case LinkLost, LinkRestored:
		a.LinkLost = e.Kind == LinkLost
	case Waiting:
		a.WaitingFor = e.Text
	case Printed:
		a.WaitingFor = ""
	}
}

func (a *Activity) finish(s *State) {
	if s == nil {
		return
	}
	a.Current, a.Rebooting, a.WaitingFor = nil, false, ""
	// Only a state whose number is not the next can be one that was announced before.
	for i := len(a.Done) - 1; i >= 0 && a.Done[i].RunNum >= s.RunNum; i-- {
		if a.Done[i].Key() == s.Key() {
			a.Done[i] = *s
			return
		}
	}
	a.Done = append(a.Done, *s)
}

// Course returns what is known of the job as a whole.
func (r *Report) Course() Course {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.course
}

// StepsNotRun returns the labels of the steps that a failure or an interruption kept from running.
func (r *Report) StepsNotRun() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var labels []string
	for _, e := range r.notRun {
		labels = append(labels, e.Names...)
	}
	return labels
}

// Step returns the result of the step with that path, if it has finished.
func (r *Report) Step(path string) (State, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.byPath[path]; s != nil && s.finished {
		return s.state, true
	}
	return State{}, false
}

// PlanStep is a step with its path.
type PlanStep struct {
	Path string
	State
}

// Steps returns the steps of a plan and of the plans inside it, in the order that they began. One in progress counts as failed.
func (r *Report) Steps() []PlanStep {
	r.mu.Lock()
	defer r.mu.Unlock()
	return each(r.steps, func(s *step) PlanStep {
		if s.finished {
			return PlanStep{s.path, s.state}
		}
		return PlanStep{s.path, r.stepSoFar(s)}
	})
}

// InProgress reports whether the step with that path has started and not finished.
func (r *Report) InProgress(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.byPath[path]
	return s != nil && !s.finished
}

// Unfinished returns the hosts that have started and not finished, by rollout and name.
func (r *Report) Unfinished() []Activity {
	r.mu.Lock()
	defer r.mu.Unlock()
	var running []Activity
	for _, ro := range r.rollouts {
		for _, name := range ro.Hosts {
			if h := ro.hosts[name]; h != nil && h.finished == nil {
				a := h.activity
				a.Done = slices.Clone(a.Done)
				running = append(running, a)
			}
		}
	}
	return running
}

// Doing says in words what the host is doing.
func (a *Activity) Doing() string {
	switch {
	case a.Rebooting:
		return "rebooting"
	case a.LinkLost:
		return "link lost, reconnecting"
	case a.WaitingFor != "":
		return WaitingText(a.WaitingFor)
	case a.Current != nil:
		return a.Current.Label()
	}
	return a.Function
}
