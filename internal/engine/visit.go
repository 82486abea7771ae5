package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/internal/engine/probes"
	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

// link is the way to a host: SSH, or the controller's own shell.
type link interface {
	Run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error)
	RunJob(ctx context.Context, job sshexec.Job) (sshexec.JobResult, error)
	Forget(jobID string)
	Upload(ctx context.Context, upload sshexec.Upload) (string, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	LastBoot() sshexec.Boot
	Close() error
}

// visit is one host's part in one rollout, or the controller's in one plan. One goroutine uses it.
type visit struct {
	visitTerms
	job  *job
	node *node
	link link
	ssh  transport.Link // the link, unless this is the controller

	answers   probes.Cache
	answersAt int64 // node.changes when the answers were got
	// collected lists jobs whose results are noted, but not yet safe from a power cut.
	collected []string

	// nesting counts the state runs, or plans, that the present one is inside of.
	nesting int

	reached, acted bool
	// lost is why the visit cannot go on. What it left unfinished is not recorded, so resume takes it up.
	lost error
	// unknown is why the outcome of an action is not known.
	unknown error
	// down is set if the host was sent to reboot, and has not come back.
	down bool
	// doubts counts hosts that this visit's steps left down, or with an unknown outcome. Parallel runners add to it.
	doubts atomic.Int64
	// dialled is set by a request that is no action, and so is on record only with its state's result.
	dialled atomic.Bool
}

// visitTerms says how a host is visited.
type visitTerms struct {
	jid     string // of the rollout
	step    string
	tape    *replay.Tape
	privacy *privacy
	// from is the host in whose state file the step stands, if it is nested.
	from *node
	// timeout is the step's own, or 0.
	timeout      time.Duration
	lease, queue bool
	// insistUntil is how long a first connection is tried again.
	insistUntil time.Time
}

func (j *job) openVisit(n *node, terms visitTerms) *visit {
	v := &visit{visitTerms: terms, job: j, node: n}
	for _, hidden := range replay.All[[]hiddenText](v.tape, hiddenKey) {
		v.privacy.hide(hidden...)
	}
	if j.offline != nil {
		v.link = j.offline
		return v
	}
	if n.isController {
		v.link = &localLink{}
		return v
	}
	use := sshexec.Use{Patience: cmp.Or(terms.timeout, j.options.Timeout, DefaultTimeout), OnLink: v.linkChanged}
	use.OnWarning = func(text string) { v.emit(result.Event{Kind: result.Warned, Text: text}) }
	if terms.lease {
		use.Lease = &sshexec.Lease{Owner: j.user + "@" + machineName(), Job: j.jid}
	}
	v.ssh = j.pool.Open(j.endpoint(n.Host), use)
	v.link = v.ssh
	v.collected = replay.All[string](v.tape, collectedKey)
	return v
}

// errand opens a visit that is no part of the record: to match a target, or to fill the mine.
func (j *job) errand(n *node) *visit {
	return j.openVisit(n, visitTerms{tape: replay.New(unrecorded{}).Tape(rand.Text()), privacy: j.privacy.child()})
}

func (v *visit) close() {
	if v.job.left.Load() {
		return // the lease and staged files still serve what runs on
	}
	if len(v.collected) > 0 {
		_ = v.commit() // on failure the job's files stay on the host, as they should
	}
	if err := v.link.Close(); err != nil && v.lost == nil && v.reached {
		v.emit(result.Event{Kind: result.Warned, Text: "scratch files may be left: " + err.Error()})
	}
}

// commit makes the visit's record safe, and only then lets the host drop its copy of results.
func (v *visit) commit() error {
	if err := v.job.commit(v.tape); err != nil {
		return v.lose(err)
	}
	for _, id := range v.collected {
		v.link.Forget(id)
	}
	v.collected = nil
	return nil
}

func (v *visit) emit(e result.Event) {
	e.JID = v.jid
	if !v.node.isController {
		e.Host = v.node.ID()
	}
	v.job.emit(v.privacy, e)
}

func (v *visit) linkChanged(up bool, cause error) {
	if up {
		v.emit(result.Event{Kind: result.LinkRestored})
	} else {
		v.emit(result.Event{Kind: result.LinkLost, Text: fmt.Sprint(cause)})
	}
}

func (v *visit) lose(err error) error {
	if v.lost == nil {
		v.lost = err
	}
	return err
}

// send makes one request of the host, after any reboot that is due.
func (v *visit) send(ctx context.Context, request func() error) error {
	if v.lost != nil {
		return v.lost
	}
	if err := v.awaitReboot(ctx); err != nil {
		return err
	}
	for waited := false; ; waited = true {
		err := request()
		if err == nil {
			v.reached = true
			return nil
		}
		if !v.worthWaiting(err) {
			if ctx.Err() != nil || isAway(err) || isA[*sshexec.LeaseError](err) {
				return v.lose(err)
			}
			return err
		}
		if !waited {
			v.emit(result.Event{Kind: result.Waiting, Text: "the host: " + err.Error()})
		}
		if err := v.pause(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (v *visit) worthWaiting(err error) bool {
	if isA[*sshexec.LeaseError](err) {
		// A run that lost its lease in a reboot is half done, and must not give up.
		return v.reached || v.queue && v.job.admitting.Err() == nil
	}
	return isA[*sshexec.UnreachableError](err) && !v.reached && time.Now().Before(v.insistUntil)
}

// touch makes sure that the host is there, and takes its lease.
func (v *visit) touch(ctx context.Context) error {
	if v.reached || v.node.isController {
		return v.lost
	}
	err := v.send(ctx, func() error {
		_, err := v.link.Run(ctx, sshexec.Command{Script: ":"})
		return err
	})
	if err != nil {
		return v.lose(err)
	}
	return nil
}

func (v *visit) pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		v.node.changes.Add(1) // what was true before a wait may be so no longer
		return nil
	case <-ctx.Done():
		return v.lose(context.Cause(ctx))
	}
}

// isAway reports whether err says that the host does not answer.
func isAway(err error) bool {
	unknown, isUnknown := errors.AsType[*sshexec.UnknownOutcomeError](err)
	return isA[*sshexec.UnreachableError](err) || isUnknown && unknown.StillAway
}

func isA[E error](err error) bool {
	_, is := errors.AsType[E](err)
	return is
}
