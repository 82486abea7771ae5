package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// reattachTime is how long a resumed job tries to reach a host that it had left at work.
const reattachTime = 20 * time.Second

// visitHost runs the rollout's function on one host, and reports its return.
func (r *rolloutRun) visitHost(ctx context.Context, b booking) rollout.Outcome {
	n := r.job.node(b.host)
	terms := visitTerms{jid: r.jid, step: r.step, tape: r.tapeOf(b), privacy: r.inherited.child(), from: r.from, timeout: r.timeout}
	if b.interrupted {
		terms.insistUntil = time.Now().Add(min(reattachTime, cmp.Or(r.timeout, reattachTime)))
	}
	defer r.takeTurnOn(n, &terms)()
	v := r.job.openVisit(n, terms)
	v.emit(result.Event{Kind: result.HostStarted})
	ret := v.callFunction(ctx, r.fanout)
	if r.fanned.batched && v.lost == nil {
		// The slot is for a host that is down, whoever does not care to wait for it.
		if err := v.awaitReboot(ctx); err != nil {
			_ = v.lose(err)
		}
	}
	ret = v.withFate(ret)
	// Reported as failed, a host that could not be taken up would start over at the next resume.
	refused := b.interrupted && ret.Shape == result.OfErrors && (isA[*sshexec.LeaseError](v.lost) || ret.Retcode == result.RetcodePillarError)
	if refused {
		ret.Status, ret.Cause = result.Unknown, "It was left at work, and could not be taken up. "+strings.Join(ret.Errors, " ")
	}
	if ret.Status != result.Succeeded && ret.Status != result.Failed && (v.reached || v.acted) {
		_ = r.job.flush(v.tape) // a failure stops the job
	}
	v.close()
	r.finish(v.privacy, ret)
	// Only now: a resumed job leaves a settled host alone, so its return must be on record.
	if v.unknown != nil && v.lost == nil {
		v.tape.Note(settledKey, true)
		_ = r.job.flush(v.tape) // a failure stops the job
	}
	return rollout.Outcome{
		Failed: ret.Status != result.Succeeded && !slices.Contains(r.pace.excused, b.host),
		Down:   v.down || refused || isAway(v.lost) && (v.reached || v.acted || b.interrupted),
	}
}

// takeTurnOn orders this job's own visits to a host, and says whether the visit needs the host's lease.
func (r *rolloutRun) takeTurnOn(n *node, terms *visitTerms) (release func()) {
	flag := func(name string) bool {
		on, _ := signature.Bool(get(r.args.Named, name))
		return on
	}
	terms.lease = slices.Contains(runsStates, r.function) && !flag("concurrent")
	terms.queue = flag("queue")
	switch {
	case r.from != nil:
		n.nestedStep.Lock()
		// Waiting for the host's own run could deadlock, and that run holds the lease for the job.
		if terms.lease = terms.lease && n.stateRun.TryLock(); terms.lease {
			return func() { n.stateRun.Unlock(); n.nestedStep.Unlock() }
		}
		return n.nestedStep.Unlock
	case terms.lease:
		n.stateRun.Lock()
		return n.stateRun.Unlock
	}
	return func() {}
}

func (v *visit) callFunction(ctx context.Context, f fanout) result.Return {
	host := v.node.ID()
	declared, err := v.job.Registry.Function(f.function)
	if err != nil {
		return result.FromValue(host, f.function, err.Error(), result.RetcodeError)
	}
	if err := declared.Check(f.args.Positional, f.args.Named); err != nil {
		return result.FromValue(host, f.function, fmt.Sprintf("Passed invalid arguments to %s: %v", f.function, err), result.RetcodeError)
	}
	t := v.newTurn(newView(f.pillar, f.test), "call")
	t.mayAct, t.direct = !f.test, slices.Contains(runsStates, f.function)
	var ret modules.Return
	err = protect(func() (err error) {
		ret, err = t.call().Run(ctx, f.function, f.args)
		return err
	})
	if t.stateReturn != nil {
		return *t.stateReturn
	}
	if v.lost == nil && !v.acted {
		_ = v.touch(ctx) // so that test.ping means something; the visit keeps the error
	}
	switch {
	case errors.Is(err, errOnlyTesting):
		ret = modules.Return{Value: fmt.Sprintf("Function %s would be executed", f.function)}
	case isA[pillarError](err):
		return compileFailure(host, f.function, err)
	case err != nil:
		ret = modules.Return{Value: "ERROR: " + err.Error(), Retcode: result.RetcodeError}
	case f.falseFails && ret.Value == false && ret.Retcode == 0:
		ret.Retcode = result.RetcodeError
	}
	return result.FromValue(host, f.function, ret.Value, ret.Retcode)
}

// withFate lays what became of the link and of actions over what the function made of it.
func (v *visit) withFate(ret result.Return) result.Return {
	status, cause := result.Unreachable, v.lost
	switch {
	case v.unknown != nil:
		status, cause = result.Unknown, v.unknown
	case v.lost == nil:
		return ret
	case isA[*sshexec.LeaseError](v.lost):
		refusal := v.lost.Error() + "; try again later, or wait for it with queue=True"
		return result.FromErrors(ret.Host, ret.Function, []string{refusal}, result.RetcodeError)
	}
	why := strings.TrimPrefix(cause.Error(), unknownPrefix) // the status says that
	if len(ret.States) == 0 {
		return result.Absent(ret.Host, ret.Function, status, why)
	}
	ret.Status, ret.Cause, ret.Retcode = status, why, cmp.Or(ret.Retcode, result.RetcodeError)
	return ret
}
