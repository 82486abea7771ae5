package call

import (
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/modules"
)

// runHostless calls a function for a template that is only checked. If the function has turned to a
// machine, it fails with diag.ErrNeedsHost, whatever it has made of the lack of an answer, or of a made-up one.
func (f *Frame) runHostless(ctx context.Context, c *modules.Call, function string, args modules.Args) (modules.Return, error) {
	pool, isOffline := f.Job().Pool.(*transport.Offline)
	if !isOffline {
		return f.runDeriving(ctx, c, function, args)
	}
	asked, requests := pool.Asked(), f.Host.Requests()
	ret, err := f.runDeriving(ctx, c, function, args)
	_, isMadeUp := f.Host.(*session.Offline)
	_, isPillars := errors.AsType[*PillarError](err)
	if (isMadeUp && f.Host.Requests() > requests) || (err != nil && !isPillars && pool.Asked() > asked) {
		return modules.Return{}, diag.ErrNeedsHost
	}
	return ret, err
}
