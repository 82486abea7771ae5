package session

import (
	"context"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// LookUnrecorded runs a read-only script whose answer is too large for the record or the cache.
// A resumed job asks anew, so the caller keeps what it made of the answer with Recall.
func (h *Live) LookUnrecorded(ctx context.Context, script string) (out modules.Output, err error) {
	h.requests++
	err = h.session.send(ctx, func() error {
		outputs, err := h.session.link.Run(ctx, sshexec.Command{Script: script})
		if err == nil {
			out = moduleOutput(outputs[0])
		}
		return err
	})
	return out, err
}

func (h *Lookahead) LookUnrecorded(context.Context, string) (modules.Output, error) {
	return modules.Output{}, h.Begin()
}
