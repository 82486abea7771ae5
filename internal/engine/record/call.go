package record

import (
	"cmp"
	"iter"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

// The entries of a call have its key, and one of these after it.
const (
	// nextFiring begins the keys of a handler that fires once more.
	nextFiring = "+"
	startKey   = "#start"
	triedKey   = "#tried"
	spentKey   = "#spent"
	retryKey   = "#retry"
	begunKey   = "/begun"
)

// Result is what a call of a state or step gave.
type Result struct {
	State   result.State `json:"state"`
	Calls   int          `json:"calls"`
	Excused bool         `json:"excused,omitempty"`
	// Unknown says why the outcome of one of its actions is not known.
	Unknown string `json:"unknown,omitempty"`
	// Uncertain is set for a step that left a host down, or with an unknown outcome.
	Uncertain bool `json:"uncertain,omitempty"`
	// Unfinished is set for a step that left a host in mid-work.
	Unfinished bool `json:"unfinished,omitempty"`
	// Changes is a digest of those of a plan's step.
	Changes string `json:"changes,omitempty"`
	// Inner is what the state runs that the call started have changed.
	Inner *carry.Set `json:"inner,omitempty"`
}

// Start says that a plan's step begins, or is taken up again after it failed.
type Start struct {
	// FirstAttempt is the attempt from which "retry" counts.
	FirstAttempt int `json:"first_attempt"`
	// Rerun is set if hosts that had succeeded run again.
	Rerun bool `json:"rerun,omitempty"`
}

// Retry is a failed attempt that another follows.
type Retry struct {
	Comment string    `json:"comment"`
	NextAt  time.Time `json:"next_at"`
	// Inner is as that of a Result.
	Inner *carry.Set `json:"inner,omitempty"`
}

// Call is the record of one state of a run, in one mode. A plan's handler can
// fire more than once; the fields are then those of its latest firing. They are
// kept up to date as entries are noted.
type Call struct {
	// Result is the latest, or nil, and EndedAt its position.
	Result  *Result
	EndedAt Position
	// ChangedAt is the position of the latest result whose changes differ from those of the one before.
	ChangedAt Position
	// Start is the latest, and StartedAt its position. Only a plan's steps have one.
	Start     Start
	StartedAt Position
	// FiredAt is the position of the first Start, and RerunAt that of the latest with Rerun.
	FiredAt, RerunAt Position
	// Spent counts the attempts that another has followed, and Retries has what is known of the last ones.
	Spent   int
	Retries []Retry

	tape      *Tape
	base, key string
	results   int
	triedAt   atomic.Int64 // Position
}

// CallKey names a state of a run in one of its modes.
type CallKey struct{ State, Mode string }

// Call returns the record of a state of the scope's run.
func (s *Scope) Call(k CallKey) *Call {
	c := &Call{Start: Start{FirstAttempt: 1}, tape: s.tape, base: s.prefix + digest(k.State, k.Mode)}
	for c.key = c.base; s.tape.Resumed(); c.key += nextFiring {
		c.load()
		if len(s.tape.keysUnder(c.key+nextFiring)) == 0 {
			break
		}
	}
	return c
}

func (c *Call) load() {
	t := c.tape
	c.reset()
	results := t.loaded.byKey[c.key]
	for _, e := range results {
		c.ended(decode[Result](t, e), e.at)
		if e.version == 1 { // which noted neither a start nor a try, so the result stands for both
			c.started(Start{FirstAttempt: 1}, e.at)
			c.triedAt.Store(int64(e.at))
		}
	}
	for _, e := range t.loaded.byKey[c.key+startKey] {
		c.started(decode[Start](t, e), e.at)
	}
	c.triedAt.Store(max(c.triedAt.Load(), int64(t.lastAt(c.key+triedKey))))
	c.Spent, c.Retries = t.spent(c.key), all[Retry](t, c.key+retryKey)
}

// spent counts the attempts of a call that earlier processes have closed.
func (t *Tape) spent(call string) int {
	migrated, _ := last[int](t, call+spentKey)
	return migrated + len(t.loaded.byKey[call+retryKey])
}

func (c *Call) reset() {
	c.Result, c.results, c.Start, c.Spent, c.Retries = nil, 0, Start{FirstAttempt: 1}, 0, nil
	c.EndedAt, c.StartedAt, c.FiredAt, c.RerunAt = 0, 0, 0, 0
}

func (c *Call) started(start Start, at Position) {
	c.Start, c.StartedAt, c.FiredAt = start, at, cmp.Or(c.FiredAt, at)
	if start.Rerun {
		c.RerunAt = at
	}
}

func (c *Call) ended(r Result, at Position) {
	if c.Result == nil || c.Result.Changes != r.Changes {
		c.ChangedAt = at
	}
	c.Result, c.EndedAt = &r, at
	c.results++
}

// HasCalls reports whether an earlier process got as far as a state of the scope's run.
func (s *Scope) HasCalls() bool { return len(s.calledDigests()) > 0 }

var callDigest = regexp.MustCompile(`^[0-9a-f]{` + strconv.Itoa(digestLength) + `}`)

func (s *Scope) calledDigests() map[string]bool {
	called := map[string]bool{}
	for _, key := range s.tape.keysUnder(s.prefix) {
		if name := callDigest.FindString(key[len(s.prefix):]); name != "" {
			called[name] = true
		}
	}
	return called
}

// CheckCalls returns an error if the tape has a state that is not among those of the run.
func (s *Scope) CheckCalls(known iter.Seq[CallKey]) error {
	strangers := s.calledDigests()
	if len(strangers) == 0 {
		return nil
	}
	for k := range known {
		delete(strangers, digest(k.State, k.Mode))
	}
	if len(strangers) > 0 {
		return &DepartureError{"a state that it had begun is no longer in its files"}
	}
	return nil
}

// Open reports whether a step has started and has no result yet: it was interrupted.
func (c *Call) Open() bool { return c.StartedAt > c.EndedAt }

// AdoptOpen takes a step for interrupted if version 1, which noted no starts, was the last to work on the plan.
func (c *Call) AdoptOpen() {
	succeeded := c.Result != nil && !c.Result.State.Failed()
	if c.tape.IsVersion1() && !succeeded {
		c.NoteStart(Start{FirstAttempt: 1})
	}
}

// FireAnew begins another firing, which has none of the earlier one's hosts and results.
func (c *Call) FireAnew() {
	c.key += nextFiring
	c.reset()
}

// NoteStart says that a plan's step begins, or is taken up again.
func (c *Call) NoteStart(start Start) { c.started(start, c.tape.note(c.key+startKey, start)) }

// SaveTried says that the step has done something that no earlier process did. Any goroutine may call it.
func (c *Call) SaveTried() { c.triedAt.Store(int64(c.tape.save(c.key+triedKey, true))) }

// TriedAt returns the position of the latest SaveTried of any firing, or 0.
func (c *Call) TriedAt() Position { return Position(c.triedAt.Load()) }

// NoteRetry closes an attempt for good. A resumed job goes on with the next.
func (c *Call) NoteRetry(retry Retry) {
	c.tape.note(c.key+retryKey, retry)
	c.Spent, c.Retries = c.Spent+1, append(c.Retries, retry)
}

// NoteResult ends the call. What it asked of the host need then not be written.
func (c *Call) NoteResult(r Result) {
	c.tape.discard(c.key + "/")
	c.ended(r, c.tape.note(c.key, r))
}

// Attempt is the record of one attempt of a call.
type Attempt struct {
	// Scope is new each time that a failed step is taken up, so that its guards and commands run anew.
	*Scope
	call *Call
	// key stays the same then, so that the step finds its hosts where it left them.
	key string
}

// Attempt returns the record of the attempt that is under way, or comes next.
func (c *Call) Attempt() *Attempt {
	key := c.key + "/" + strconv.Itoa(c.Spent+1)
	return &Attempt{Scope: c.tape.scope(key + "/" + strconv.Itoa(c.results)), call: c, key: key}
}

// Begun reports whether a step's guards have let this attempt begin.
func (a *Attempt) Begun() bool { return a.tape.lastAt(a.key+begunKey) > 0 }

// NoteBegun says that a step's guards have let it begin.
func (a *Attempt) NoteBegun() { a.tape.note(a.key+begunKey, true) }

// AfterStep returns the scope of a step's check_cmd, whose commands must not be taken for those of its guards.
func (a *Attempt) AfterStep() *Scope { return a.tape.scope(a.prefix + "check") }

// Rollout returns the record of the step's rollout.
func (a *Attempt) Rollout() *Rollout {
	t := a.tape
	return &Rollout{job: t.job, key: digest(t.name, a.key), lineage: digest(t.lineage, a.call.base), owner: digest(t.name, a.call.key)}
}

// Branch returns the tape of one of the runners that the step calls.
func (a *Attempt) Branch(label string) *Tape {
	t := a.tape
	return t.job.open(digest(t.name, a.key, label), digest(t.lineage, a.call.base, label))
}

// Baseline holds hosts' boots before a step. A host that did not answer has "".
type Baseline map[string]sshexec.Boot

func baselineKey(wait int) string { return "baseline/" + strconv.Itoa(wait) }

// Baseline returns what an earlier process read for the wait that has that index in the plan.
func (t *Tape) Baseline(wait int) (Baseline, bool) { return last[Baseline](t, baselineKey(wait)) }

// NoteBaseline records the boots that a wait is measured from.
func (t *Tape) NoteBaseline(wait int, boots Baseline) { t.note(baselineKey(wait), boots) }
