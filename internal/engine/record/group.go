package record

import (
	"path"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

const (
	// groupKey and a number name a group's job. It is an action of no call.
	groupKey = "groups/" + actionKind + "group#"
	partsKey = "groups/parts#"
	fatesKey = "groups/fates#"
)

// Part is a stretch of one call within a group: the answers that it is given, and then the action that it comes to.
type Part struct {
	// Call is the [Scope.Name] of the call.
	Call    string             `json:"call"`
	Answers map[string]*output `json:"answers,omitempty"`
	// Action is the action's name, or "" if the call only looks.
	Action     string `json:"action,omitempty"`
	Repeatable bool   `json:"repeatable,omitempty"`
	Recovery   string `json:"recovery,omitempty"`
	// Next and Else are those of [sshexec.Part].
	Next int `json:"next,omitempty"`
	Else int `json:"else,omitempty"`
}

// AddAnswer keeps a probe's answer.
func (p *Part) AddAnswer(probe modules.Probe, answer modules.Output) {
	if p.Answers == nil {
		p.Answers = map[string]*output{}
	}
	p.Answers[probeName(probe)] = stored(answer)
}

// Answer returns what AddAnswer has kept.
func (p *Part) Answer(probe modules.Probe) (modules.Output, bool) {
	if answer := p.Answers[probeName(probe)]; answer != nil {
		return answer.load(), true
	}
	return modules.Output{}, false
}

// PartFate is what became of a part that has run, or may have. With neither
// Output nor Unknown, it is safe to repeat, and its call does so.
type PartFate struct {
	Part    int
	Output  *modules.Output
	Unknown string
}

type savedFate struct {
	Part    int     `json:"part"`
	Output  *output `json:"output,omitempty"`
	Unknown string  `json:"unknown,omitempty"`
}

// Group is the record of one job that has the actions of several calls.
type Group struct {
	// Job says how far the job has got. It has an Output once Fates is complete.
	Job   *Action
	Parts []Part
	Fates []PartFate

	number string
}

// NoteGroup records the parts of a new group. Its job must be noted as being sent before it is.
func (t *Tape) NoteGroup(parts []Part) *Group {
	t.mu.Lock()
	t.groups++
	number := strconv.Itoa(len(t.keysUnder(partsKey)) + t.groups)
	t.mu.Unlock()
	t.note(partsKey+number, parts)
	return &Group{Job: t.action(groupKey + number), Parts: parts, number: number}
}

// Groups returns those that earlier processes have sent, in order. Only the last can be unfinished.
func (t *Tape) Groups() []*Group {
	var groups []*Group
	for n := range len(t.keysUnder(partsKey)) {
		g := &Group{number: strconv.Itoa(n + 1)}
		if g.Job = t.action(groupKey + g.number); g.Job.Sent == nil && !g.Job.Ended() {
			continue
		}
		g.Parts, _ = last[[]Part](t, partsKey+g.number)
		if fates, _ := last[[]savedFate](t, fatesKey+g.number); g.Job.Ended() {
			for _, saved := range fates {
				fate := PartFate{Part: saved.Part, Unknown: saved.Unknown}
				if saved.Output != nil {
					fate.Output = new(saved.Output.load())
				}
				g.Fates = append(g.Fates, fate)
			}
		}
		groups = append(groups, g)
	}
	return groups
}

// NoteFates ends the group. Once that is committed, the host may drop its copy.
func (g *Group) NoteFates(fates []PartFate) {
	saved := make([]savedFate, len(fates))
	for i, fate := range fates {
		if saved[i] = (savedFate{Part: fate.Part, Unknown: fate.Unknown}); fate.Output != nil {
			saved[i].Output = stored(*fate.Output)
		}
	}
	g.Job.tape.note(fatesKey+g.number, saved)
	g.Job.NoteOutput(modules.Output{})
}

// IsClosed reports whether a resumed run passes over the attempt that a scope's name stands for.
// It does if the call has its result, if another attempt has followed, or if it is a step whose guards have let it begin.
func (t *Tape) IsClosed(scope string) bool {
	if t.hasResultAbove(scope) || t.lastAt(path.Dir(path.Clean(scope))+begunKey) > 0 {
		return true
	}
	for key := path.Clean(scope); strings.Contains(key, "/"); key = path.Dir(key) {
		if attempt, err := strconv.Atoi(path.Base(key)); err == nil && attempt > 0 && attempt <= t.spent(path.Dir(key)) {
			return true
		}
	}
	return false
}

// Name tells the scope from the others of its tape. It begins the names of the scopes inside it.
func (s *Scope) Name() string { return s.prefix }

// NoteVersion says that a group has a part of the call, so that [Scope.CheckVersion] holds a resumed job to that version.
func (s *Scope) NoteVersion(version int) { s.tape.note(s.prefix+versionKey, version) }
