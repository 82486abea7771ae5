package record

import (
	"strconv"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/rollout"
)

const (
	rolloutKey = "rollout/"
	tryKey     = "attempt/"
	carryKey   = "carry"
	endingKey  = "ending"
	// settledKey was version 1's only ending: EndedUnknown.
	settledKey = "settled"
)

// Rollout is the record of one function on the hosts of a target.
type Rollout struct {
	job          *Job
	key, lineage string
	// owner names the step's call, which all its attempts share.
	owner string
}

// Rollout returns the one rollout of "apply" and "exec".
func (j *Job) Rollout() *Rollout { return &Rollout{job: j, key: jobTape, lineage: jobTape} }

// Key is the same in every process that works on the job, and differs for every other rollout.
func (r *Rollout) Key() string { return r.key }

// Hosts fixes a rollout's hosts and sizes for good.
type Hosts struct {
	JID string `json:"jid"`
	// IDs is sorted. It includes the Undecided ones, which could not be asked whether they match.
	IDs         []string       `json:"hosts"`
	Undecided   []string       `json:"undecided,omitempty"`
	Sizes       []int          `json:"sizes,omitempty"`
	Holds       []rollout.Hold `json:"holds,omitempty"`
	LimitedAway bool           `json:"limited_away,omitempty"`
}

// Hosts returns what an earlier process fixed.
func (r *Rollout) Hosts() (Hosts, bool) { return last[Hosts](r.job.tape, rolloutKey+r.key) }

// SaveHosts fixes the rollout's hosts.
func (r *Rollout) SaveHosts(hosts Hosts) { r.job.tape.save(rolloutKey+r.key, hosts) }

// Ending says how a try of a host ended. One that was interrupted has none.
type Ending string

// The endings.
const (
	NotEnded       Ending = ""
	EndedSucceeded Ending = "succeeded"
	EndedFailed    Ending = "failed"
	// EndedUnknown: an outcome is unknown for good, and nothing is left to collect.
	EndedUnknown Ending = "unknown"
	// EndedUnreached: nothing was done, as the host never answered.
	EndedUnreached Ending = "unreached"
	// EndedDeparted: the try could not be taken up; see DepartureError.
	EndedDeparted Ending = "departed"
)

// Try is the record of a host's latest try in a rollout.
type Try struct {
	Tape *Tape
	History

	rollout *Rollout
	host    string
	number  int
}

// History is what earlier processes noted of a try.
type History struct {
	// Begun is set if its tape has anything.
	Begun bool
	// Ending is at the position EndedAt.
	Ending  Ending
	EndedAt Position
	// StartedOver is set if the host's last return in the events may be that of an earlier try.
	StartedOver bool
	// Unmarked is set if no ending would have been noted, so that only the events can tell how it ended.
	Unmarked bool
}

// Try returns the record of a host's latest try.
func (r *Rollout) Try(host string) *Try {
	t := &Try{rollout: r, host: host}
	if saved := r.job.tape.loaded.byKey[t.key()]; len(saved) > 0 {
		t.number, t.StartedOver = decode[int](r.job.tape, saved[len(saved)-1]), saved[len(saved)-1].version > 1
	}
	t.openTape()
	t.Begun, t.Unmarked = t.Tape.Resumed(), t.Tape.loaded.version < 2 && !t.StartedOver
	if t.Ending, _ = last[Ending](t.Tape, endingKey); t.Ending != NotEnded {
		t.EndedAt = t.Tape.lastAt(endingKey)
	} else if t.EndedAt = t.Tape.lastAt(settledKey); t.EndedAt > 0 {
		t.Ending = EndedUnknown
	}
	if t.Ending == EndedDeparted && t.Tape.loaded.lastAt > t.EndedAt {
		t.Ending = NotEnded // it was taken up after all, and may be at work
	}
	return t
}

func (t *Try) key() string { return tryKey + t.rollout.key + "/" + t.host }

func (t *Try) openTape() {
	r := t.rollout
	t.Tape = r.job.open(digest(r.key, t.host, strconv.Itoa(t.number)), digest(r.lineage, t.host))
}

// StartOver begins a new try. It has a tape of its own, so its actions are new ones.
func (t *Try) StartOver() {
	t.number++
	t.rollout.job.tape.save(t.key(), t.number)
	t.openTape()
	t.History = History{StartedOver: true}
}

// SaveEnding says how the try ended.
func (t *Try) SaveEnding(ending Ending) { t.Tape.save(endingKey, ending) }

// carried is what the tries of one host in one step have changed.
type carried struct {
	Set *carry.Set `json:"set"`
	// Owner is set after a success. All has been acted on then, and only further attempts of the same call need to show it.
	Owner string `json:"owner,omitempty"`
}

// Earlier returns what the host changed before this try, in this step. It is nil if that is nothing.
func (t *Try) Earlier() *carry.Set {
	if t.Begun {
		set, _ := last[*carry.Set](t.Tape, carryKey)
		return set
	}
	job := t.rollout.job
	latest, _ := last[carried](job.tape, carryKey+"/"+t.Tape.lineage)
	if fresh, found := job.carried.Load(t.Tape.lineage); found {
		latest = fresh.(carried)
	}
	if latest.Owner != "" && latest.Owner != t.rollout.owner {
		return nil
	}
	return latest.Set
}

// NoteEarlier makes the result of Earlier the first entry of a new tape, so that a replay sees the same.
func (t *Try) NoteEarlier(set *carry.Set) {
	if set != nil && !t.Begun {
		t.Tape.note(carryKey, set)
	}
}

// SaveChanges records what this try and those before it have changed, for the next.
func (t *Try) SaveChanges(set *carry.Set, succeeded bool) {
	if set == nil {
		return
	}
	latest := carried{Set: set}
	if succeeded {
		latest.Owner = t.rollout.owner
	}
	t.Tape.Save() // it must have its own Earlier before that changes
	t.rollout.job.carried.Store(t.Tape.lineage, latest)
	t.rollout.job.tape.save(carryKey+"/"+t.Tape.lineage, latest)
}

// Redo says which of the results under a step stand when the step is entered again.
// With the zero value, successes stand and failures are tried anew.
type Redo struct {
	// KeepFailures lets failures stand that came after the position Since.
	KeepFailures bool
	Since        Position
	// RerunBefore has successes that came before it run again.
	RerunBefore Position
}

// FailureStands reports whether a failure at a position is left as it is.
func (r Redo) FailureStands(at Position) bool { return r.KeepFailures && at > r.Since }

// SuccessStands reports whether a success is left as it is. Its position is 0 if it was the job's first process that saw it.
func (r Redo) SuccessStands(at Position) bool { return at >= r.RerunBefore }
