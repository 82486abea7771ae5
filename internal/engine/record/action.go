package record

import (
	"time"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

const bootBeforeKey = "/from"

// savedAction is how far an action has got. The last one noted counts.
type savedAction struct {
	Sent    time.Time    `json:"sent,omitzero"`
	Boot    sshexec.Boot `json:"boot,omitempty"`
	Witness string       `json:"witness,omitempty"`
	Output  *output      `json:"output,omitempty"`
	Unknown string       `json:"unknown,omitempty"`
	// Optional is that of the Action.
	Optional bool `json:"optional,omitempty"`
}

// Sending is what is known of the host when a job is sent. With it, a later process can tell whether the job ever started.
type Sending struct {
	At      time.Time
	Boot    sshexec.Boot
	Witness string
}

// Action is the record of one action. Output and Unknown are set only by an earlier process.
type Action struct {
	// ID names its job on the host.
	ID string
	// Sent is set if it may be running, or may have ended unseen.
	Sent   *Sending
	Output *modules.Output
	// Unknown says why its outcome is unknown for good.
	Unknown string

	tape    *Tape
	key     string
	durable bool
	// optional is set for one that changes nothing and may be repeated, so that a replay need not have the same ones.
	optional bool
}

func (t *Tape) action(key string) *Action {
	a := &Action{ID: t.actionID(key), tape: t, key: key}
	var latest savedAction
	for _, latest = range all[savedAction](t, key) {
		a.durable = a.durable || !latest.Sent.IsZero()
	}
	a.optional = latest.Optional || (!a.durable && t.isFromVersion1(key)) // which did not say
	switch {
	case latest.Output != nil:
		a.Output = new(latest.Output.load())
	case !latest.Sent.IsZero():
		a.Sent = &Sending{At: latest.Sent, Boot: latest.Boot, Witness: latest.Witness}
	default:
		a.Unknown = latest.Unknown
	}
	return a
}

// Action returns the record of the call's next action of that name. It is an
// error to begin a new one, unless it is optional, while the tape has another that was not played back.
func (s *Scope) Action(name string, optional bool) (*Action, error) {
	a := s.tape.action(s.nextAction(actionKind + name))
	if a.optional = optional; optional || a.Sent != nil || a.Ended() {
		return a, nil
	}
	return a, s.checkPlayed("it begins the action '" + name + "'")
}

// Ended reports whether the tape has the action's outcome.
func (a *Action) Ended() bool { return a.Output != nil || a.Unknown != "" }

// NoteSending says that the job is about to be sent. It must be committed first.
func (a *Action) NoteSending(s Sending) {
	a.Sent = &s
	a.tape.note(a.key, savedAction{Sent: s.At, Boot: s.Boot, Witness: s.Witness})
}

// NoteNotSent says that the job never left after all.
func (a *Action) NoteNotSent() {
	a.Sent = nil
	a.tape.note(a.key, savedAction{})
}

// NoteOutput records the result. Once that is committed, the host may drop its copy.
func (a *Action) NoteOutput(out modules.Output) {
	a.tape.note(a.key, savedAction{Output: stored(out), Optional: a.optional})
}

// NoteUnknown records that no result will ever come.
func (a *Action) NoteUnknown(why string) { a.tape.note(a.key, savedAction{Unknown: why}) }

// Reboot is the record of one reboot.
type Reboot struct {
	// ID names its command on the host.
	ID string
	// From is the boot that is to end, and Output what the command gave, if an earlier process got so far.
	From   sshexec.Boot
	Output *modules.Output

	scope *Scope
	key   string
}

// Reboot returns the record of the call's next reboot. It fails as [Scope.Action] does.
func (s *Scope) Reboot() (*Reboot, error) {
	key := s.nextAction(rebootKind)
	r := &Reboot{ID: s.tape.actionID(key), scope: s, key: key}
	if saved, found := last[output](s.tape, key); found {
		r.Output = new(saved.load())
	}
	if r.From, _ = last[sshexec.Boot](s.tape, key+bootBeforeKey); r.From != "" {
		return r, nil
	}
	return r, s.checkPlayed("it begins a reboot")
}

// NoteFrom records the boot that is to end, so that a resumed job never takes the new one for it.
func (r *Reboot) NoteFrom(boot sshexec.Boot) {
	r.From = boot
	r.scope.tape.note(r.key+bootBeforeKey, boot)
}

// NoteOutput records what the reboot command gave.
func (r *Reboot) NoteOutput(out modules.Output) { r.scope.tape.note(r.key, stored(out)) }

// SkipCommand says that the action of a rebooting command will not be played back, as Output has its result.
func (r *Reboot) SkipCommand(action string) { r.scope.nextAction(actionKind + action) }
