package sshexec

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
)

// RunFresh runs a command over a login of its own, sudo included, and so proves that the host
// would let its user in now. It makes one attempt, within the host's timeout, and takes no
// lease. The command must be safe to repeat, as it may have run despite an [*UnreachableError].
func (h *Host) RunFresh(ctx context.Context, command Command) (Output, error) {
	if err := checkCommands(command); err != nil {
		return Output{}, err
	}
	p := &peer{pool: h.peer.pool, endpoint: h.peer.endpoint}
	if len(p.endpoint.SSHCommand) > 0 {
		// A ControlMaster logged in long ago. Unlike "-o ControlPath", the last -S wins.
		p.endpoint.SSHCommand = append(slices.Clip(p.endpoint.SSHCommand), "-S", "none")
	}
	l, err := p.dial(ctx)
	if err != nil {
		return Output{}, &UnreachableError{err}
	}
	defer l.Close(errClosedByUs)
	defer context.AfterFunc(p.pool.life, func() { l.Close(errPoolClosed) })()
	// A login that is given up must not run the command later, so that waits for the shell's hello.
	if err := l.awaitHello(ctx); err != nil {
		return Output{}, &UnreachableError{err}
	}
	ctx, stop := awake.WithTimeout(ctx, p.timeout())
	defer stop()
	reply, err := l.exchange(ctx, request{script: p.runScript(command)})
	if err != nil {
		return Output{}, &UnreachableError{err}
	}
	outputs, err := outputsOf(reply, 1)
	if err != nil {
		return Output{}, err
	}
	return outputs[0], nil
}
