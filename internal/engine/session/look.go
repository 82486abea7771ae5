package session

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

func (h *Live) Look(ctx context.Context, asked ...modules.Probe) ([]modules.Output, error) {
	h.requests++
	outputs := make([]modules.Output, len(asked))
	var unrecorded []int
	var questions []modules.Probe
	for i, probe := range asked {
		var found bool
		if outputs[i], found = h.scope.Answer(probe); found {
			continue
		}
		if err := h.scope.MayAsk(probe); err != nil {
			return nil, h.session.Lose(err)
		}
		var err error
		if outputs[i], found, err = h.groupedAnswer(ctx, probe); err != nil {
			return nil, err
		} else if found {
			h.noteAnswer(probe, outputs[i])
			continue
		}
		unrecorded, questions = append(unrecorded, i), append(questions, probe)
	}
	answers, err := h.answer(ctx, questions)
	if err != nil {
		return nil, err
	}
	for _, i := range unrecorded {
		outputs[i] = answers[asked[i]]
		h.noteAnswer(asked[i], outputs[i])
	}
	return outputs, nil
}

func (h *Live) Recall(probe modules.Probe, kept *modules.Output) (modules.Output, bool) {
	recorded, found := h.scope.Answer(probe)
	if !found && kept != nil {
		h.noteAnswer(probe, *kept)
	}
	return recorded, found
}

func (h *Live) noteAnswer(probe modules.Probe, answer modules.Output) {
	h.scope.NoteAnswer(probe, answer)
	h.session.answersSafe = false
}

// answer returns a cache that holds the answers to questions.
func (h *Live) answer(ctx context.Context, questions []modules.Probe) (probes.Cache, error) {
	s := h.session
	answers := s.answersFor(questions)
	missing := answers.Missing(questions)
	if len(missing) == 0 {
		return answers, nil
	}
	var ahead []modules.Probe
	if h.prefetch != nil {
		ahead = h.prefetch.WithProbes(ctx)
	}
	err := s.ask(ctx, answers, slices.Concat(missing, ahead))
	if missing = answers.Missing(missing); len(missing) > 0 && len(ahead) > 0 && s.fate.Lost == nil {
		// The fault may lie with what was only asked ahead.
		h.prefetch.Failed()
		err = s.ask(ctx, answers, missing)
	}
	if len(answers.Missing(missing)) > 0 {
		return nil, err
	}
	return answers, nil
}

// Prefetch fills the cache. A call that then lacks an answer asks again, and reports what fails.
func (s *Session) Prefetch(ctx context.Context, questions []modules.Probe) {
	if len(questions) > 0 {
		_ = s.ask(ctx, s.currentAnswers(), questions)
	}
}

func (s *Session) ask(ctx context.Context, answers probes.Cache, questions []modules.Probe) error {
	request := probes.Merge(questions)
	var outputs []sshexec.Output
	err := s.send(ctx, func() (err error) {
		outputs, err = s.run(ctx, commands(request)...)
		return err
	})
	if err != nil {
		return err
	}
	return answers.Store(request, moduleOutputs(outputs))
}

// currentAnswers returns the answers that nothing has outdated.
func (s *Session) currentAnswers() probes.Cache {
	if now := s.Node.Changes(); s.answers == nil || s.answersAt != now {
		s.answers, s.answersAt, s.kept = probes.Cache{}, now, probes.Kept{}
	}
	return s.answers
}

// answersFor is currentAnswers, with those of the asked probes that have outlasted the last actions.
func (s *Session) answersFor(asked []modules.Probe) probes.Cache {
	answers := s.currentAnswers()
	s.kept.Revive(answers, asked)
	return answers
}

func (s *Session) known(probe modules.Probe) (modules.Output, bool) {
	return s.answersFor([]modules.Probe{probe}).Answer(probe)
}

// outdate drops the answers that actions with these effects can change. It is called before they are sent.
func (s *Session) outdate(effects ...*modules.Effect) {
	if s.Job.Options.NoGrouping {
		effects = []*modules.Effect{nil}
	}
	s.kept.Outlast(s.currentAnswers(), effects...)
	s.keptBoot = s.link.LastBoot()
	s.restartCache(s.Node.MayHaveChanged(), probes.Request{}, nil)
}

// restartCache starts the cache afresh, with answers that came with an action's result.
func (s *Session) restartCache(at int64, request probes.Request, outputs []sshexec.Output) {
	if at != s.answersAt+1 || s.keptBoot != s.link.LastBoot() {
		s.kept = probes.Kept{} // more has happened than the action
	}
	s.answers, s.answersAt = probes.Cache{}, at
	_ = s.answers.Store(request, moduleOutputs(outputs)) // what cannot be read is asked for again
}

func commands(request probes.Request) []sshexec.Command {
	var list []sshexec.Command
	for _, script := range request.Scripts() {
		list = append(list, sshexec.Command{Script: script})
	}
	return list
}

func moduleOutput(o sshexec.Output) modules.Output {
	return modules.Output{Stdout: o.Stdout, Stderr: o.Stderr, Status: o.Status, PID: o.PID, TimedOut: o.TimedOut, Truncated: o.Truncated}
}

func moduleOutputs(outputs []sshexec.Output) []modules.Output {
	converted := make([]modules.Output, len(outputs))
	for i, out := range outputs {
		converted[i] = moduleOutput(out)
	}
	return converted
}
