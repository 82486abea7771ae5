package transport

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/sshexec"
)

// Offline is the Pool of a job that only checks files. It answers every question
// with [diag.ErrNeedsHost], and counts them.
type Offline struct{ asked atomic.Int64 }

// Asked returns how many questions there have been.
func (o *Offline) Asked() int64 { return o.asked.Load() }

func (o *Offline) Open(sshexec.Endpoint, sshexec.Use) Link {
	return offlineLink{noBoots{diag.ErrNeedsHost}, o}
}

func (o *Offline) Route(context.Context, sshexec.Endpoint) (sshexec.Route, error) {
	return sshexec.Route{}, o.refuse()
}

func (o *Offline) Close() error { return nil }

func (o *Offline) refuse() error {
	o.asked.Add(1)
	return diag.ErrNeedsHost
}

type offlineLink struct {
	noBoots
	pool *Offline
}

func (l offlineLink) Run(context.Context, ...sshexec.Command) ([]sshexec.Output, error) {
	return nil, l.pool.refuse()
}

func (l offlineLink) RunJob(context.Context, sshexec.Job) (sshexec.JobResult, error) {
	return sshexec.JobResult{}, l.pool.refuse()
}

func (l offlineLink) Upload(context.Context, sshexec.Upload) (string, error) {
	return "", l.pool.refuse()
}

func (l offlineLink) Dial(context.Context, string) (net.Conn, error) { return nil, l.pool.refuse() }

func (l offlineLink) Close() error { return nil }
