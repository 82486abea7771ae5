package sshexec_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/expect"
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
		expect.Eventually(t, "the lease", func() bool { _, err := h.Run(t.Context()); return err == nil })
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
	for name, fault := range map[string]func(*testing.T, *sshexec.Host){
		"a cut": func(t *testing.T, h *sshexec.Host) {
			shell := run(t, h, "printf $$").Stdout
			r.Cut()
			r.until(t, "[ ! -e /proc/"+shell+" ]")
		},
		"a crash": func(*testing.T, *sshexec.Host) { r.Crash() },
		"a reboot that sets the clock": func(t *testing.T, h *sshexec.Host) {
			r.sh(t, `printf '#!/bin/sh\necho 4000000000\n' >/usr/local/bin/date; chmod +x /usr/local/bin/date`)
			t.Cleanup(func() { r.sh(t, "rm /usr/local/bin/date") })
			awaitBoot(t, r.open(t), reboot(t, h, "reboot"))
			h.Forget(t.Name())
		},
	} {
		t.Run("held across "+name, func(t *testing.T) {
			ann := ann
			ann.use.Patience = time.Hour
			h, rival := ann.open(t), bob.open(t)
			run(t, h, "true")
			fault(t, h)
			refused(t, rival)
			_, err := rival.Run(t.Context())
			wantError[*sshexec.LeaseError](t, err, "its lease ends in")
			run(t, h, "true")
			closeHost(t, h)
			run(t, rival, "true")
			closeHost(t, rival)
		})
	}
	t.Run("freed by a Close while the host is down", func(t *testing.T) {
		h, rival := ann.open(t), bob.open(t)
		reboot(t, h, "true")
		r.Crash()
		closeHost(t, h)
		run(t, rival, "true")
		closeHost(t, rival)
	})
	t.Run("two names of one machine", func(t *testing.T) {
		alias := ann
		alias.endpoint.Name = "alias"
		pool := r.pool(t)
		first, second := pool.Open(ann.endpoint, ann.use), pool.Open(alias.endpoint, alias.use)
		run(t, first, "true")
		refused(t, second)
		closeHost(t, first)
		granted(t, second)
	})
	t.Run("back after its files were deleted", func(t *testing.T) {
		h, rival := ann.open(t), bob.open(t)
		run(t, h, "rm -r /var/lib/sshplan /run/.plan-*")
		run(t, h, "true")
		refused(t, rival)
		closeHost(t, h)
		granted(t, rival)
	})
	t.Run("shared with the first release", func(t *testing.T) {
		h := ann.open(t)
		shell := run(t, h, "printf $$").Stdout
		// That release reads and writes only this file.
		old := r.sh(t, "cat /run/.plan-lease-*")
		want(t, old, strings.Contains(old, "/1\n"+shell+" "), true)
		closeHost(t, h)
		r.sh(t, "echo '"+old+"' >/run/.plan-lease-old")
		rival := bob.open(t)
		refused(t, rival)
		r.sh(t, "kill "+shell)
		granted(t, rival)
	})
	brief := ann
	brief.use.Patience = 2 * time.Second
	for name, fault := range map[string]func(){"in this boot": func() {}, "in the next boot": r.Crash} {
		t.Run("ends without its holder "+name, func(t *testing.T) {
			pool := r.pool(t)
			run(t, pool.Open(brief.endpoint, brief.use), "true")
			pool.Close()
			fault()
			granted(t, bob.open(t))
		})
	}
	t.Run("an idle holder comes back by itself", func(t *testing.T) {
		h := brief.open(t)
		run(t, h, "true")
		r.Cut()
		r.sh(t, "rm -f /var/lib/sshplan/.plan-hold-*")
		r.until(t, "ls /var/lib/sshplan/.plan-hold-*")
		closeHost(t, h)
	})
	t.Run("ends though the shell of a silent holder lives", func(t *testing.T) {
		h, rival := ann.open(t), bob.open(t)
		run(t, h, "true")
		// As if the holder had last been heard of long ago.
		r.sh(t, "sed -i '3s/.*/0 0/' /var/lib/sshplan/.plan-hold-*")
		expect.Eventually(t, "the lease", func() bool { _, err := rival.Run(t.Context()); return err == nil })
		_, err := h.Run(t.Context())
		want(t, "the new holder", errorOf[*sshexec.LeaseError](t, err, "in use").Owner, "bob")
		closeHost(t, h)
		closeHost(t, rival)
	})
	t.Run("kept by a job, and taken over by its own", func(t *testing.T) {
		ann := ann
		ann.use.Patience = 0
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
		closeHost(t, ann.resumed().open(t))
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
