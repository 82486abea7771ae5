package sshexec_test

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/sshexec"
	"github.com/sshplan/sshplan/testenv"
)

func TestIdleConnectionsAreBounded(t *testing.T) {
	t.Parallel()
	fleet := testenv.Embedded(t, testenv.Options{Hosts: 6})
	first := rigOf(fleet, 0).withLease("ann", "1")
	first.options.MaxIdle = 2
	pool := first.pool(t)
	leased := pool.Open(first.endpoint, first.use)
	run(t, leased, "true")
	for range 2 {
		for i := 1; i < len(fleet.Hosts); i++ {
			r := rigOf(fleet, i)
			want(t, "output", run(t, pool.Open(r.endpoint, r.use), "echo hello").Stdout, "hello\n")
		}
	}
	expect.Eventually(t, "two idle connections and the leased one", func() bool {
		open := 0
		for _, host := range fleet.Hosts {
			open += host.Traffic().Open
		}
		return open == 3
	})
	run(t, pool.Open(first.endpoint, sshexec.Use{}), "true")
	want(t, "connections to the leased host", first.Traffic().Connections, 1)

	pool.Close()
	_, err := leased.Run(t.Context())
	wantError[*sshexec.UnreachableError](t, err, "pool is closed")
}

func TestFirstConnectionFailsAtOnce(t *testing.T) {
	t.Parallel()
	r := embedded(t)
	r.use.Patience = time.Hour
	r.PowerOff()
	h := r.open(t)
	wantError[*sshexec.UnreachableError](t, (<-startJob(t, h, job("never", "true"))).err, "")
	want(t, "last boot", h.LastBoot(), "")
	closeHost(t, h)
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	r := embedded(t).withLease("ann", "1")
	r.endpoint.Timeout = time.Minute
	r.SetDelay(100 * time.Millisecond)
	expected := map[string]int{
		"Close with nothing to remove": 0, "a lease and a command": 1, "a job and what follows it": 1,
		"a forget and a small upload": 1, "Close": 1,
	}
	// On a busy machine a keepalive may fall within a call, so the least of a few tries counts.
	least := map[string]int{}
	for try := 0; try < 4 && !maps.Equal(least, expected); try++ {
		pool := r.pool(t)
		plain, leased := pool.Open(r.endpoint, sshexec.Use{}), pool.Open(r.endpoint, r.use)
		run(t, plain, "true")
		trips := func(what string, act func()) {
			before := r.Traffic().Turns
			act()
			if took := r.Traffic().Turns - before; try == 0 || took < least[what] {
				least[what] = took
			}
		}
		trips("Close with nothing to remove", func() { closeHost(t, plain) })
		trips("a lease and a command", func() { run(t, leased, "uname") })
		quick := job("quick", "uname")
		quick.Then = []sshexec.Command{{Script: "uname"}}
		trips("a job and what follows it", func() { runJob(t, leased, quick) })
		trips("a forget and a small upload", func() {
			_, err := leased.Upload(t.Context(), uploadOf([]byte("text"), ""))
			want(t, "error", err, nil)
		})
		trips("Close", func() { closeHost(t, leased) })
	}
	want(t, "round trips", fmt.Sprint(least), fmt.Sprint(expected))
	r.wantNothingLeft(t)
}

func TestCutUnderAnUpload(t *testing.T) {
	t.Parallel()
	r := system(t)
	for name, r := range map[string]rig{"sftp": r, "shell": r.withSudo()} {
		h := r.open(t)
		run(t, h, "true")
		upload := uploadOf(randomBytes(3<<20), "/srv")
		r.CutAfter(1 << 20)
		path, err := h.Upload(t.Context(), upload)
		want(t, name+": error", err, nil)
		want(t, name+": files", run(t, h, "sha256sum /srv/.plan-*").Stdout, upload.SHA256+"  "+path+"\n")
		closeHost(t, h)
		r.sh(t, "! ls /srv/.plan-*")
	}
}

func TestDamagedUpload(t *testing.T) {
	t.Parallel()
	r := system(t)
	r.sh(t, `printf '#!/bin/sh\ntr a b | /usr/bin/cksum\n' >/usr/local/bin/cksum; chmod +x /usr/local/bin/cksum`)
	each := func(check func(error)) {
		for _, r := range []rig{r, r.withSudo()} {
			h := r.open(t)
			for _, size := range []int{10_000, 1 << 20} {
				_, err := h.Upload(t.Context(), uploadOf(randomBytes(size), ""))
				check(err)
			}
			closeHost(t, h)
		}
	}
	each(func(err error) { wantError[error](t, err, "damaged") })
	r.sh(t, "rm /usr/local/bin/cksum /usr/bin/cksum")
	each(func(err error) { want(t, "without cksum", err, nil) })
	r.wantNothingLeft(t)
}

func TestResumeRemovesWhatWasStaged(t *testing.T) {
	t.Parallel()
	r := embedded(t).withLease("ann", "1")
	r.options.Run = "run"
	elsewhere := r.sh(t, "mkdir $HOME/elsewhere; echo $HOME/elsewhere")
	stage := func(t *testing.T, h *sshexec.Host, dir string) string {
		path, err := h.Upload(t.Context(), uploadOf([]byte("text"), dir))
		want(t, "error", err, nil)
		return path
	}
	t.Run("with nothing to do but Close", func(t *testing.T) {
		pool := r.pool(t)
		h := pool.Open(r.endpoint, r.use)
		stage(t, h, "")
		stage(t, h, elsewhere)
		pool.Close()
		closeHost(t, r.resumed().open(t))
		r.wantNothingLeft(t)
	})
	t.Run("but not from under a running job", func(t *testing.T) {
		pool := r.pool(t)
		h := pool.Open(r.endpoint, r.use)
		spare := stage(t, h, "")
		j := job("reader", gated("$HOME/reader")+"; cat "+stage(t, h, ""))
		stored := recorded(h, j)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			r.until(t, "[ -e $HOME/reader.log ]")
		}()
		_, err := h.RunJob(ctx, j)
		want(t, "error", err, context.Canceled)
		closeHost(t, h)
		pool.Close()

		pool = r.resumed().pool(t)
		closeHost(t, pool.Open(r.endpoint, r.use))
		h = pool.Open(r.endpoint, r.use)
		stage(t, h, "")
		r.sh(t, "[ ! -e "+spare+" ] && touch $HOME/reader.go")
		want(t, "output", runJob(t, h, stored).Stdout, "done\ntext")
		closeHost(t, h)
		r.wantNothingLeft(t)
	})
}

func benchmarkRigs(b *testing.B, each func(*testing.B, rig)) {
	r := system(b)
	for _, rtt := range []time.Duration{0, 50 * time.Millisecond} {
		r.SetDelay(rtt)
		b.Run(fmt.Sprint("root/", rtt), func(b *testing.B) { each(b, r) })
		b.Run(fmt.Sprint("sudo/", rtt), func(b *testing.B) { each(b, r.withSudo()) })
	}
}

func BenchmarkRun(b *testing.B) {
	benchmarkRigs(b, func(b *testing.B, r rig) {
		h := r.open(b)
		run(b, h, "true")
		for b.Loop() {
			run(b, h, "uname")
		}
	})
}

func BenchmarkJob(b *testing.B) {
	benchmarkRigs(b, func(b *testing.B, r rig) {
		h := r.open(b)
		run(b, h, "true")
		for b.Loop() {
			runJob(b, h, job(fmt.Sprint(time.Now()), "uname"))
		}
	})
}

func BenchmarkJobOnNewConnection(b *testing.B) {
	benchmarkRigs(b, func(b *testing.B, r rig) {
		for b.Loop() {
			pool := sshexec.NewPool(r.options)
			h := pool.Open(r.endpoint, r.use)
			runJob(b, h, job("one", "uname"))
			closeHost(b, h)
			pool.Close()
		}
	})
}

func BenchmarkUpload(b *testing.B) {
	upload := uploadOf(randomBytes(256<<20), "")
	benchmarkRigs(b, func(b *testing.B, r rig) {
		b.SetBytes(upload.Size)
		for b.Loop() {
			h := r.open(b)
			if _, err := h.Upload(context.Background(), upload); err != nil {
				b.Fatal(err)
			}
			closeHost(b, h)
		}
	})
}
