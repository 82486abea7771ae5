package call

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/lang/minion"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// customMark begins an answer whose first line has what _grains returned, as JSON. So the record has one answer for all grains.
const customMark = "_grains "

// askGrains asks the host. With _grains that runs users' code, so it is no probe, which the look-ahead would send.
func (f Facts) askGrains(ctx context.Context) (modules.Output, error) {
	host, code := f.frame.Host, f.frame.Job().Python
	if !code.Has(python.Grains) || f.node().IsController {
		answers, err := host.Look(ctx, grainsProbe)
		if err != nil {
			return modules.Output{}, err
		}
		return answers[0], nil
	}
	answer, err := host.LookUnrecorded(ctx, grainsProbe.Script)
	if err != nil {
		return answer, err
	}
	known, err := grains.Parse(answer.Stdout)
	if err != nil {
		return answer, err
	}
	value.Merge(known, f.node().Grains.Clone(), false)
	known.Set("id", host.ID())
	script, err := code.GrainsScript(known, minion.Options(host.ID(), "", "", false))
	if err != nil {
		return answer, err
	}
	out, err := host.LookUnrecorded(ctx, script)
	if err != nil {
		return answer, err
	}
	custom, err := python.ReadGrains(out)
	if err != nil {
		return answer, err
	}
	for _, warning := range custom.Warnings {
		host.Log(modules.Warning, warning)
	}
	if custom.Output != "" {
		host.Log(modules.Detail, string(python.Grains)+": "+custom.Output)
	}
	encoded, err := custom.Grains.MarshalJSON()
	if answer.Stdout = customMark + string(encoded) + "\n" + answer.Stdout; err == nil {
		host.Recall(grainsProbe, &answer)
	}
	return answer, err
}

// parseGrains reads that answer. As in Salt, _grains win over what was detected, and the host's own file over both.
func parseGrains(answer string) (*value.Map, error) {
	rest, hasCustom := strings.CutPrefix(answer, customMark)
	if !hasCustom {
		return grains.Parse(answer)
	}
	encoded, answer, _ := strings.Cut(rest, "\n")
	var custom result.Exact
	if err := custom.UnmarshalJSON([]byte(encoded)); err != nil {
		return nil, err
	}
	over, _ := custom.Value.(*value.Map)
	return grains.ParseWith(answer, over)
}
