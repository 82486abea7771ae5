package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/sshplan/sshplan/internal/pins"
)

// This file has the entries by which a rollout is held back, and let go.
const (
	holdKey     = "hold/"
	deadlineKey = "deadline/"
	skipKey     = "skip"
	behindKey   = "behind-skipped"
	grainKey    = "grain/"
	lockedKey   = "locked"
	pinsKey     = "versions/"
	loggedKey   = "logged/"
)

// HoldID names a place at which a job pauses or bakes.
type HoldID string

// HoldID names one of the holds of the rollout's batch. A step that is run again has new ones.
func (r *Rollout) HoldID(hold int, redo Redo) HoldID {
	return HoldID(fmt.Sprintf("%s/%d/%d", r.key, hold, redo.RerunBefore))
}

// HoldID names the pause that a step is.
func (a *Attempt) HoldID() HoldID { return HoldID(digest(a.tape.name, a.key)) }

// Hold is how a pause or a bake stands.
type Hold struct {
	// Question says what is to be approved, and ApprovedBy is empty until it is.
	Question   string `json:"question,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
	// Until is the end of a bake.
	Until time.Time `json:"until,omitzero"`
}

// Holds returns those that earlier processes came to.
func (j *Job) Holds() map[HoldID]Hold {
	holds := map[HoldID]Hold{}
	for _, key := range j.tape.keysUnder(holdKey) {
		holds[HoldID(key[len(holdKey):])], _ = last[Hold](j.tape, key)
	}
	return holds
}

// SaveHold records how a hold stands.
func (j *Job) SaveHold(id HoldID, hold Hold) { j.tape.save(holdKey+string(id), hold) }

// Deadline is the record of one maintenance window's end: the job's, or a step's.
type Deadline struct {
	tape *Tape
	key  string
}

// Deadline returns that of the command line.
func (j *Job) Deadline() Deadline { return Deadline{j.tape, deadlineKey + jobTape} }

// Deadline returns that of the step, which all its attempts share.
func (r *Rollout) Deadline() Deadline { return Deadline{r.job.tape, deadlineKey + r.owner} }

// Load returns what an earlier process saved.
func (d Deadline) Load() (time.Time, bool) { return last[time.Time](d.tape, d.key) }

// Save records the deadline. The zero time says that it has paused the job, and so is spent.
func (d Deadline) Save(at time.Time) { d.tape.save(d.key, at) }

// Skipped returns the hosts that the job goes on without.
func (j *Job) Skipped() []string {
	hosts, _ := last[[]string](j.tape, skipKey)
	return hosts
}

// SaveSkipped replaces them.
func (j *Job) SaveSkipped(hosts []string) { j.tape.save(skipKey, hosts) }

// BehindSkipped returns the hosts that a skipped member of their group has blocked.
func (j *Job) BehindSkipped() []string { return slices.Concat(all[[]string](j.tape, behindKey)...) }

// SaveBehindSkipped adds to them.
func (j *Job) SaveBehindSkipped(hosts []string) { j.tape.save(behindKey, hosts) }

// GrainValues returns, by host, what an earlier process learnt of the grain of a limit.
func (j *Job) GrainValues(grain string) map[string][]string {
	values, _ := last[map[string][]string](j.tape, grainKey+grain)
	return values
}

// SaveGrainValues replaces that.
func (j *Job) SaveGrainValues(grain string, values map[string][]string) {
	j.tape.save(grainKey+grain, values)
}

// Locked returns the hosts that earlier processes may have locked.
func (j *Job) Locked() []string { return slices.Concat(all[[]string](j.tape, lockedKey)...) }

// CommitLocked records hosts before they are locked, so that a later process frees them.
func (j *Job) CommitLocked(hosts []string) error {
	j.tape.note(lockedKey, hosts)
	return j.tape.Commit()
}

// Pins returns the versions that an earlier process fixed for a source: a job's ID, or a rollout's Key.
func (j *Job) Pins(source string) (*pins.Set, bool) { return last[*pins.Set](j.tape, pinsKey+source) }

// SavePins fixes them.
func (j *Job) SavePins(source string, set *pins.Set) { j.tape.save(pinsKey+source, set) }

// Logged reports whether an earlier process wrote the job's line to a host's system log.
func (j *Job) Logged(host string) bool { return j.tape.lastAt(loggedKey+host) > 0 }

// SaveLogged says that it has been written.
func (j *Job) SaveLogged(host string) { j.tape.save(loggedKey+host, true) }
