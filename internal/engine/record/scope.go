package record

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

const (
	lookKind   = "look:"
	markKind   = "mark:"
	actionKind = "act:"
	rebootKind = "reboot"
	statesKind = "states"
	showKind   = "show"
	versionKey = "version"
)

// A DepartureError says that a resumed job would now do something else than its
// record says it did. Going on could repeat an action, or lose its result.
type DepartureError struct{ What string }

func (e *DepartureError) Error() string {
	return "the job no longer follows its record: " + e.What + ". Its files, or plan's modules, have changed since it stopped; " +
		"resume with them as they were, or start over on this host with 'plan resume --rerun-unknown'"
}

// Scope is the record of one call of a function, or of one attempt of a state:
// what it asked and what it did, in order. One goroutine uses it.
type Scope struct {
	tape   *Tape
	prefix string
	counts map[string]int // of each kind of action and inner scope
	played map[string]int // of each key's answers
	// actions holds the keys of those that this process has come to.
	actions map[string]bool
	// restaged is set once a file was staged. Its path is new in each process, and so is all that names it.
	restaged bool
}

func (t *Tape) scope(key string) *Scope { return &Scope{tape: t, prefix: key + "/"} }

// Function returns the scope of the one function that a tape is for.
func (t *Tape) Function() *Scope { return t.scope("call") }

// Undoing returns the scope in which a try that has failed is taken back.
func (t *Tape) Undoing() *Scope { return t.scope("undo") }

// Runner returns the scope of the one runner that a tape is for.
func (t *Tape) Runner() *Scope { return t.scope("runner") }

// Steps returns the scope of the one plan that a tape is for.
func (t *Tape) Steps() *Scope { return t.scope("plan") }

// States returns the scope of the next state run that the call starts.
func (s *Scope) States() *Scope { return s.tape.scope(s.nextKey(statesKind)) }

// Show returns the scope of the next compilation that the call only shows.
func (s *Scope) Show() *Scope { return s.tape.scope(s.nextKey(showKind)) }

func (s *Scope) nextKey(kind string) string {
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	s.counts[kind]++
	return s.prefix + kind + "#" + strconv.Itoa(s.counts[kind])
}

// ID names the scope, alike in every process.
func (s *Scope) ID() string { return s.tape.actionID(s.prefix) }

// Resumed reports whether an earlier process noted something in the scope.
func (s *Scope) Resumed() bool { return s.tape.Resumed() && len(s.tape.keysUnder(s.prefix)) > 0 }

// CheckVersion notes the version of the module that is called, and refuses to go on with another's half-done call.
func (s *Scope) CheckVersion(function string, version int) error {
	if !s.Resumed() {
		if version != 0 {
			s.tape.note(s.prefix+versionKey, version)
		}
		return nil
	}
	if earlier, _ := last[int](s.tape, s.prefix+versionKey); earlier != version {
		return &DepartureError{fmt.Sprintf("%s was begun by version %d of its module, and this is version %d", function, earlier, version)}
	}
	return nil
}

// output keeps bytes, as JSON would mend text that is not UTF-8.
type output struct {
	Stdout    []byte `json:"stdout,omitempty"`
	Stderr    []byte `json:"stderr,omitempty"`
	Status    int    `json:"status,omitempty"`
	PID       int    `json:"pid,omitempty"`
	TimedOut  bool   `json:"timed_out,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

func stored(o modules.Output) *output {
	return &output{[]byte(o.Stdout), []byte(o.Stderr), o.Status, o.PID, o.TimedOut, o.Truncated}
}

func (o output) load() modules.Output {
	return modules.Output{Stdout: string(o.Stdout), Stderr: string(o.Stderr), Status: o.Status, PID: o.PID, TimedOut: o.TimedOut, Truncated: o.Truncated}
}

func (s *Scope) answerKey(p modules.Probe) string { return s.prefix + lookKind + probeName(p) }

func probeName(p modules.Probe) string {
	switch {
	case p.Kind != nil:
		return digest(p.Kind.Name, p.Subject)
	case p.Name != "":
		return p.Name
	}
	return digest(p.Script)
}

// play returns the next entry of a key that has not been played back.
func (s *Scope) play(key string) (entry, bool) {
	saved := s.tape.loaded.byKey[key]
	if s.played[key] >= len(saved) {
		return entry{}, false
	}
	if s.played == nil {
		s.played = map[string]int{}
	}
	s.played[key]++
	return saved[s.played[key]-1], true
}

// Answer plays back the next answer that an earlier process got to a probe.
func (s *Scope) Answer(p modules.Probe) (modules.Output, bool) {
	if !s.tape.Resumed() {
		return modules.Output{}, false
	}
	e, found := s.version1Answer(p)
	if !found {
		e, found = s.play(s.answerKey(p))
	}
	if !found {
		return modules.Output{}, false
	}
	return decode[output](s.tape, e).load(), true
}

// MayAsk returns an error if the answer to a new probe could show the effect of an action that is yet to be played back.
func (s *Scope) MayAsk(p modules.Probe) error {
	if s.restaged || MayAlwaysAsk(p) {
		return nil
	}
	what := cmp.Or(p.Name, "a script")
	if p.Kind != nil {
		what = p.Kind.Name
	}
	return s.checkPlayed("it asks the host about " + what)
}

// MayAlwaysAsk reports whether a call may lack a probe's answer though it had used it. Version 1 recorded
// grains only for the first call of a process that needed them, and never the platform. A group records no grains.
func MayAlwaysAsk(p modules.Probe) bool { return p.Name == grainsProbe || p.Name == PlatformProbe }

const (
	grainsProbe = "grains"
	// PlatformProbe is the name of the question for what a host is.
	PlatformProbe = "platform"
)

// NoteAnswer records a probe's answer.
func (s *Scope) NoteAnswer(p modules.Probe, answer modules.Output) {
	s.tape.note(s.answerKey(p), stored(answer))
}

// Marked returns a flag as this call saw it: from the tape, or else as it is now.
func (s *Scope) Marked(flag string, now bool) bool {
	key := s.prefix + markKind + flag
	if e, found := s.play(key); found {
		return decode[bool](s.tape, e)
	}
	if then, known := s.version1Mark(flag); known {
		return then
	}
	s.tape.note(key, now)
	return now
}

// Staged says that the call has put a file on the host.
func (s *Scope) Staged() { s.restaged = true }

// Finish returns an error if the call has ended without coming to all that it had done before.
func (s *Scope) Finish() error {
	if !s.tape.Resumed() {
		return nil
	}
	if s.tape.scope(s.prefix + statesKind + "#" + strconv.Itoa(s.counts[statesKind]+1)).HasCalls() {
		return &DepartureError{"it leaves out a state run that it had begun"}
	}
	return s.checkPlayed("it ends")
}

// checkPlayed returns an error if the tape has an action that this process has not come to.
func (s *Scope) checkPlayed(instead string) error {
	if !s.tape.Resumed() {
		return nil
	}
	for _, key := range s.tape.keysUnder(s.prefix + actionKind) {
		if s.actions[key] {
			continue
		}
		action := s.tape.action(key)
		if begun := action.Sent != nil || action.Ended(); begun && !action.optional && (action.durable || !s.restaged) {
			name := key[len(s.prefix+actionKind):strings.LastIndexByte(key, '#')]
			return &DepartureError{fmt.Sprintf("%s, where it had begun the action '%s'", instead, name)}
		}
	}
	for _, key := range s.tape.keysUnder(s.prefix + rebootKind + "#") {
		if !s.actions[strings.TrimSuffix(key, bootBeforeKey)] {
			return &DepartureError{instead + ", where it had begun a reboot"}
		}
	}
	return nil
}

func (s *Scope) nextAction(kind string) string {
	if s.actions == nil {
		s.actions = map[string]bool{}
	}
	key := s.nextKey(kind)
	s.actions[key] = true
	return key
}
