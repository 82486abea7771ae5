package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

const dueRebootKey = "reboot/"

// dueReboot is a reboot that was asked for and has not been seen. All work on the host waits for it.
type dueReboot struct {
	From      sshexec.Boot  `json:"from"`
	At        time.Time     `json:"at"`
	Timeout   time.Duration `json:"timeout"`
	Scheduled bool          `json:"scheduled,omitempty"`
}

func (t *turn) Reboot(ctx context.Context, reboot modules.Reboot) (modules.Output, error) {
	if err := t.permit(false); err != nil {
		return modules.Output{}, err
	}
	if t.ssh == nil {
		return modules.Output{}, errors.New("only a host that is reached over SSH can be rebooted")
	}
	if t.from != nil && t.from != t.node {
		return modules.Output{}, fmt.Errorf("a step in the state file of %s may not reboot another host, as that would get round the batch size", t.from.ID())
	}
	key := t.nextKey("reboot")
	from, err := t.bootBefore(ctx, key)
	if err != nil {
		return modules.Output{}, err
	}
	out, err := t.askForReboot(ctx, key, from, reboot)
	if err != nil || out.Err() != nil {
		return out, err
	}
	t.acted = true
	t.setDueReboot(&dueReboot{
		From: from, At: time.Now().Add(reboot.Delay), Scheduled: reboot.Delay > 0,
		Timeout: cmp.Or(reboot.Timeout, t.timeout, defaultRebootTimeout),
	})
	if reboot.NoWait {
		return out, nil
	}
	return out, t.awaitReboot(ctx)
}

// bootBefore puts the boot on record, so that a resumed job never takes the new one for the old.
func (t *turn) bootBefore(ctx context.Context, key string) (sshexec.Boot, error) {
	from, saved := replay.Last[sshexec.Boot](t.tape, key+"/from")
	if saved {
		return from, nil
	}
	err := t.send(ctx, func() (err error) {
		from, err = t.ssh.Boot(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	t.tape.Note(key+"/from", from)
	return from, t.commit()
}

func (t *turn) askForReboot(ctx context.Context, key string, from sshexec.Boot, reboot modules.Reboot) (out modules.Output, err error) {
	if saved, found := replay.Last[savedOutput](t.tape, key); found {
		return saved.output(), nil
	}
	if reboot.Command {
		out, err = t.runRebootingCommand(ctx, reboot)
	} else {
		err = t.send(ctx, func() error {
			sent, err := t.ssh.Reboot(ctx, sshexec.Reboot{ID: t.actionID(key), Script: reboot.Script, From: from})
			out = moduleOutput(sent)
			return err
		})
	}
	if err != nil {
		return out, err
	}
	t.tape.Note(key, saveOutput(out))
	return out, t.job.flush(t.tape)
}

// runRebootingCommand takes the ways in which a reboot ends a command for success so far.
func (t *turn) runRebootingCommand(ctx context.Context, reboot modules.Reboot) (modules.Output, error) {
	const killedBySignal = 128
	out, err := t.perform(ctx, modules.Action{Name: "reboot", Script: reboot.Script, Stdin: reboot.Stdin})
	if isA[unknownError](err) && ctx.Err() == nil {
		t.lost = nil
		return modules.Output{}, nil
	}
	if out.Status > killedBySignal && out.Status < 2*killedBySignal-1 {
		out.Status = 0
	}
	return out, err
}

func (v *visit) setDueReboot(due *dueReboot) {
	v.node.mu.Lock()
	v.node.reboot = due
	v.node.mu.Unlock()
	v.job.tape.Note(dueRebootKey+v.node.ID(), due)
	_ = v.job.flush(v.job.tape) // a failure stops the job, and the host must still be waited for
}

func (n *node) dueReboot() *dueReboot {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reboot
}

// awaitReboot waits for the reboot that is due, if one is.
func (v *visit) awaitReboot(ctx context.Context) error {
	due := v.node.dueReboot()
	if due == nil {
		return nil
	}
	v.emit(result.Event{Kind: result.Rebooting})
	boot, err := v.ssh.AwaitBoot(ctx, sshexec.BootWait{From: due.From, Timeout: max(time.Until(due.At), 0) + due.Timeout, Scheduled: due.Scheduled})
	if ctx.Err() != nil {
		return v.lose(context.Cause(ctx))
	}
	v.node.changes.Add(1)
	if err == nil {
		v.sawBoot(boot)
		return nil
	}
	v.setDueReboot(nil)
	if errors.Is(err, sshexec.ErrRebootCancelled) {
		return err
	}
	v.down = true
	if isAway(err) {
		return v.lose(err)
	}
	return err
}

// sawBoot takes note of a new boot, and announces it once.
func (v *visit) sawBoot(boot sshexec.Boot) {
	v.reached = true
	if due := v.node.dueReboot(); due != nil && due.From != boot {
		v.setDueReboot(nil)
	}
	v.node.mu.Lock()
	isNews := v.node.newBoot != boot
	v.node.newBoot, v.node.grains = boot, nil
	v.node.mu.Unlock()
	if isNews {
		v.emit(result.Event{Kind: result.Booted})
	}
}
