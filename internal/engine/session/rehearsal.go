package session

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/modules"
)

const (
	// maxGroupBytes bounds the scripts and answers of a group. The state that passes it is the last.
	maxGroupBytes = 1 << 20
	// maxStateParts bounds the branches of one state's guards.
	maxStateParts = 16
)

// GroupPlan collects what neighbouring states would do, one after another, if each succeeded.
type GroupPlan struct {
	session *Session
	parts   []plannedPart
	states  []plannedState
	// exits holds the branches of the last state that lead on to the next.
	exits []exit
	size  int

	// What the parts so far can change, and what probes will then answer.
	anything bool
	written  probes.Written
	leaves   probes.Cache
	// isUnsynced is set if the last action is repeatable. A crash may then hide whether the next parts have run.
	isUnsynced bool
}

type plannedPart struct {
	record.Part
	action modules.Action
	// tests hold on the host if the part's answers still do.
	tests   []string
	isGuard bool
}

// An exit is the branch of a part for its success, or else for a guard's "no".
type exit struct {
	part    int
	succeed bool
}

// Member is a state that may join a group.
type Member struct {
	Scope *record.Scope
	// Version is that of its module.
	Version int
	// Guarded lets it bring a user's command.
	Guarded bool
	// Play calls the state, and reports whether it came to its end and succeeded.
	Play func(Host) bool
}

type plannedState struct {
	Member
	end int // of its parts
}

// Add rehearses the next state, and reports whether another can follow.
func (p *GroupPlan) Add(m Member) bool {
	first := len(p.parts)
	exits := p.explore(m, nil, exit{})
	if added := len(p.parts) - first; added == 0 || added > maxStateParts {
		p.parts = p.parts[:first]
		return false
	}
	for _, e := range p.exits {
		p.link(e, first)
	}
	p.exits, p.states = exits, append(p.states, plannedState{m, len(p.parts)})
	for _, part := range p.parts[first:] {
		p.takeIn(part)
	}
	return len(exits) > 0 && p.size < maxGroupBytes
}

func (p *GroupPlan) link(from exit, to int) {
	if from.succeed {
		p.parts[from.part].Next = to
	} else {
		p.parts[from.part].Else = to
	}
}

// explore adds the parts that a state comes to after actions with the given statuses, the last of which
// took the branch last. It first takes every further action to succeed, and then turns to each guard's other answer.
func (p *GroupPlan) explore(m Member, statuses []int, last exit) (exits []exit) {
	host := &rehearsal{Lookahead: Lookahead{session: p.session}, plan: p, member: m, statuses: statuses}
	succeeded := m.Play(host) && !host.Blocked
	if succeeded && (len(host.parts) == 0 || host.next.Answers != nil) {
		host.endPart(modules.Action{})
	}
	first := len(p.parts)
	for _, part := range host.parts[min(len(statuses), len(host.parts)):] {
		if p.parts = append(p.parts, part); len(statuses) > 0 || len(p.parts) > first+1 {
			p.link(last, len(p.parts)-1)
		}
		last = exit{len(p.parts) - 1, true}
	}
	if succeeded {
		exits = []exit{last}
	}
	for i, end := first, len(p.parts); i < end && len(p.parts)-first <= maxStateParts; i++ {
		if p.parts[i].isGuard {
			exits = append(exits, p.explore(m, slices.Concat(statuses, make([]int, i-first), []int{1}), exit{i, false})...)
		}
	}
	return exits
}

// takeIn notes what a part can change. A state has branches only after a guard, which can change anything.
func (p *GroupPlan) takeIn(part plannedPart) {
	p.size += len(part.action.Script) + len(part.action.Stdin)
	for _, answer := range part.Answers {
		p.size += len(answer.Stdout)
	}
	effect := part.action.Effect
	if effect == nil {
		return
	}
	p.anything, p.isUnsynced = p.anything || effect.Anything, part.Repeatable
	p.written.Add(effect)
	now, before := probes.Written{}, maps.Clone(p.leaves)
	now.Add(effect)
	maps.DeleteFunc(p.leaves, func(probe modules.Probe, answer modules.Output) bool {
		basis := probes.BasisOf(probe, answer, before.Answer)
		return p.anything || basis == nil || basis.Test != "" || now.Outdates(basis.Reads)
	})
	maps.Copy(p.leaves, effect.Leaves)
}

// trim drops the last states that only look, and reports whether a group is worth its job.
func (p *GroupPlan) trim() bool {
	actions, lastAction := 0, 0
	for i, part := range p.parts {
		if part.Action != "" {
			actions, lastAction = actions+1, i
		}
	}
	if actions < 2 {
		return false
	}
	p.states = p.states[:1+slices.IndexFunc(p.states, func(s plannedState) bool { return s.end > lastAction })]
	p.parts = p.parts[:p.states[len(p.states)-1].end]
	for i := range p.parts {
		for _, to := range []*int{&p.parts[i].Next, &p.parts[i].Else} {
			if *to >= len(p.parts) {
				*to = 0
			}
		}
	}
	return true
}

// rehearsal is the Host of a state that may join a group. It gives only answers that
// the parts before cannot outdate unseen, and collects actions in place of running them.
type rehearsal struct {
	Lookahead
	plan   *GroupPlan
	member Member
	rights Rights
	// statuses holds those of the first actions. All others succeed.
	statuses []int

	parts []plannedPart
	next  plannedPart
	// sealed is set once it has acted on answers. It gets no others, so that a replay cannot mix the two.
	sealed bool
}

func (h *rehearsal) Allow(rights Rights) Rights {
	before := h.rights
	h.rights = rights
	return before
}

func (h *rehearsal) Look(_ context.Context, asked ...modules.Probe) ([]modules.Output, error) {
	if h.Blocked || h.sealed || h.rights.isForUser() {
		return nil, h.Begin()
	}
	h.requests++
	outputs := make([]modules.Output, len(asked))
	for i, probe := range asked {
		var holds bool
		if outputs[i], holds = h.foresee(probe); !holds {
			return nil, h.Begin()
		}
		h.next.AddAnswer(probe, outputs[i])
	}
	return outputs, nil
}

// foresee returns what a probe will answer when the state's turn comes, provided that the part's tests hold.
func (h *rehearsal) foresee(probe modules.Probe) (answer modules.Output, holds bool) {
	p := h.plan
	anything := p.anything || len(h.parts) > 0
	if answer, holds = p.leaves[probe]; holds && !anything {
		return answer, true
	}
	answer, holds = h.session.known(probe)
	if !holds || len(p.states)+len(h.parts) == 0 {
		return answer, holds
	}
	basis := probes.BasisOf(probe, answer, h.session.known)
	if basis == nil || p.written.Outdates(basis.Reads) {
		return answer, false
	}
	// A part that a crash leaves in doubt is done again without its test, so that must not be all that stands for a user's command.
	if anything && (!basis.TestSuffices || (p.isUnsynced && len(h.parts) == 0)) {
		return answer, false
	}
	if basis.Test != "" && !slices.Contains(h.next.tests, basis.Test) {
		h.next.tests = append(h.next.tests, basis.Test)
	}
	return answer, true
}

func (h *rehearsal) Act(_ context.Context, action modules.Action) (out modules.Output, err error) {
	fromTemplate := h.rights.isForUser() && !h.rights.Guard
	if h.Blocked || !h.rights.Act || fromTemplate || !canShare(action) || (action.Effect.Anything && !h.member.Guarded) {
		return out, h.Begin()
	}
	h.requests++
	if len(h.parts) < len(h.statuses) {
		out.Status = h.statuses[len(h.parts)]
	}
	h.endPart(action)
	return out, nil
}

func canShare(action modules.Action) bool {
	return action.Effect != nil && action.Script != "" && !strings.Contains(action.Script, "\x00") &&
		action.Timeout == 0 && !action.Harmless && len(action.Then) == 0
}

func (h *rehearsal) endPart(action modules.Action) {
	part := h.next
	part.Call, part.Action, part.Repeatable, part.Recovery = h.member.Scope.Name(), action.Name, action.Repeatable, action.Recovery
	part.action, part.isGuard = action, h.rights.Guard
	h.parts, h.next, h.sealed = append(h.parts, part), plannedPart{}, h.sealed || part.Answers != nil
}
