package hostfile

import (
	"context"

	"github.com/sshplan/sshplan/modules"
)

// Remembering returns a call that puts each question to the engine once, and so on the job's record
// once. That is for deciding about thousands of paths. Call forget before anything acts through it.
func Remembering(c *modules.Call) (remembering *modules.Call, forget func()) {
	remembering = new(*c)
	remembering.Host = memory{c.Host, c.Host.(bulkHost), map[modules.Probe]modules.Output{}}
	return remembering, func() { remembering.Host = c.Host }
}

type memory struct {
	modules.Host
	bulkHost
	answers map[modules.Probe]modules.Output
}

func (m memory) Look(ctx context.Context, probes ...modules.Probe) ([]modules.Output, error) {
	outputs := make([]modules.Output, len(probes))
	var places []int
	var missing []modules.Probe
	for i, probe := range probes {
		var known bool
		if outputs[i], known = m.answers[probe]; !known {
			places, missing = append(places, i), append(missing, probe)
		}
	}
	if missing == nil {
		return outputs, nil
	}
	answers, err := m.Host.Look(ctx, missing...)
	if err != nil {
		return nil, err
	}
	for i, answer := range answers {
		outputs[places[i]], m.answers[missing[i]] = answer, answer
	}
	return outputs, nil
}

// batchesKind is never asked. An answer to it on a call's record says that the call writes in batches.
var batchesKind = &modules.ProbeKind{Name: "file.batches"}

// MayBatch is false for a call that the first release began, whose single writes must be played back.
// It must be called before anything else is asked. If it is false, it has played back the first [Stat] of root.
func MayBatch(c *modules.Call, root string) bool {
	host, note := c.Host.(bulkHost), modules.Probe{Kind: batchesKind}
	if _, noted := host.Recall(note, nil); noted {
		return true
	}
	if _, begun := host.Recall(Stat(root), nil); begun {
		return false
	}
	host.Recall(note, &modules.Output{})
	return true
}
