package engine

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

func (t *turn) Look(ctx context.Context, asked ...modules.Probe) ([]modules.Output, error) {
	t.uses++
	if t.scout != nil {
		return t.scout.look(t.currentAnswers(), asked)
	}
	outputs := make([]modules.Output, len(asked))
	keys := make([]string, len(asked))
	var live []int
	var questions []modules.Probe
	for i, probe := range asked {
		keys[i] = t.scope + "look:" + probeName(probe)
		if saved, found := replay.Next[savedOutput](t.tape, keys[i]); found {
			outputs[i] = saved.output()
		} else {
			live, questions = append(live, i), append(questions, probe)
		}
	}
	answers, err := t.answer(ctx, questions)
	if err != nil {
		return nil, err
	}
	for _, i := range live {
		outputs[i] = answers[asked[i]]
		t.tape.Note(keys[i], saveOutput(outputs[i]))
	}
	return outputs, nil
}

func probeName(p modules.Probe) string {
	if p.Kind != nil {
		return digest(p.Kind.Name, p.Subject)
	}
	return digest(p.Script)
}

// answer returns a cache that holds the answers to questions.
func (t *turn) answer(ctx context.Context, questions []modules.Probe) (probes.Cache, error) {
	answers := t.currentAnswers()
	missing := answers.Missing(questions)
	if len(missing) == 0 {
		return answers, nil
	}
	var ahead []modules.Probe
	if t.run != nil {
		ahead = t.run.lookAhead.after(ctx, t.state)
	}
	err := t.ask(ctx, answers, append(slices.Clone(missing), ahead...))
	if missing = answers.Missing(missing); len(missing) > 0 && len(ahead) > 0 && t.lost == nil {
		// The fault may lie with what was only asked ahead.
		t.run.lookAhead.shrink()
		err = t.ask(ctx, answers, missing)
	}
	if len(answers.Missing(missing)) > 0 {
		return nil, err
	}
	return answers, nil
}

func (v *visit) ask(ctx context.Context, answers probes.Cache, questions []modules.Probe) error {
	request := probes.Merge(questions)
	var outputs []sshexec.Output
	err := v.send(ctx, func() (err error) {
		outputs, err = v.link.Run(ctx, commands(request)...)
		return err
	})
	if err != nil {
		return err
	}
	return answers.Store(request, moduleOutputs(outputs))
}

// currentAnswers returns the answers that nothing has outdated.
func (v *visit) currentAnswers() probes.Cache {
	if now := v.node.changes.Load(); v.answers == nil || v.answersAt != now {
		v.answers, v.answersAt = probes.Cache{}, now
	}
	return v.answers
}

// store starts the cache afresh, with answers that came with an action's result.
func (v *visit) store(at int64, request probes.Request, outputs []sshexec.Output) error {
	v.answers, v.answersAt = probes.Cache{}, at
	return v.answers.Store(request, moduleOutputs(outputs))
}

func commands(request probes.Request) []sshexec.Command {
	var list []sshexec.Command
	for _, script := range request.Scripts() {
		list = append(list, sshexec.Command{Script: script})
	}
	return list
}

func moduleOutputs(outputs []sshexec.Output) []modules.Output {
	converted := make([]modules.Output, len(outputs))
	for i, out := range outputs {
		converted[i] = moduleOutput(out)
	}
	return converted
}
