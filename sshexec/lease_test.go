package sshexec_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sshplan/sshplan/sshexec"
)

func TestLease(t *testing.T) {
	t.Parallel()
	r := system(t)
	ann, bob := r.withLease("ann o'b/x@laptop", "1"), r.withSudo().withLease("bob", "2")
	refused := func(t *testing.T, h *sshexec.Host) {
		t.Helper()
		err := (<-startJob(t, h, job("second", "touch /root/second"))).err
		want(t, "holder", sshexec.Lease(*errorOf[*sshexec.LeaseError](t, err, "in use")), *ann.use.Lease)
		r.sh(t, "[ ! -e /root/second ]")
	}
	granted := func(t *testing.T, h *sshexec.Host) {
		t.Helper()
		eventually(t, "the lease", func() bool { _, err := h.Run(t.Context()); return err == nil })
		closeHost(t, h)
	}
	t.Run("held until the last Close", func(t *testing.T) {
		pool := r.pool(t)
		first, nested, rival := pool.Open(ann.endpoint, ann.use), pool.Open(ann.endpoint, ann.use), bob.open(t)
		run(t, first, "true")
		run(t, nested, "true")
		closeHost(t, nested)
		refused(t, rival)
		run(t, r.open(t), "true")
		closeHost(t, first)
		granted(t, rival)
	})
	t.Run("taken again after a crash", func(t *testing.T) {
		h := ann.open(t)
		run(t, h, "true")
		r.Crash()
		run(t, h, "true")
		refused(t, bob.open(t))
		closeHost(t, h)
	})
	t.Run("kept by a job, and taken over by its own", func(t *testing.T) {
		pool := r.pool(t)
		h := pool.Open(ann.endpoint, ann.use)
		shell := run(t, h, "printf $$").Stdout
		j := job("long", gated("long"))
		running := startJob(t, h, j)
		r.until(t, "[ -e long.log ]")
		pool.Close()
		<-running
		r.until(t, "[ ! -e /proc/"+shell+" ]")
		rival := bob.open(t)
		refused(t, rival)

		pool = r.pool(t)
		h = pool.Open(ann.endpoint, ann.use)
		run(t, h, "touch long.go")
		runJob(t, h, j)
		run(t, h, "true")
		pool.Close()
		granted(t, rival)
	})
	r.wantNothingLeft(t)
}

func TestLeaseHasOneWinner(t *testing.T) {
	t.Parallel()
	r := embedded(t)
	var group sync.WaitGroup
	var holders atomic.Int32
	for i := range 4 {
		r := r.withLease("owner", fmt.Sprint(i))
		pool := r.pool(t)
		group.Go(func() {
			for won := 0; won < 3; {
				h := pool.Open(r.endpoint, r.use)
				_, err := h.Run(context.Background())
				if err == nil {
					won++
					want(t, "holders", holders.Add(1), 1)
					_, err = h.Run(context.Background(), sshexec.Command{Script: "sleep 0.02"})
					holders.Add(-1)
				}
				if err = errors.Join(err, h.Close()); err != nil && !errors.As(err, new(*sshexec.LeaseError)) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	r.wantNothingLeft(t)
}
