// Package transport is the engine's only way to a machine. SSH reaches hosts,
// Local is the controller's own shell, and the simulation has hosts in memory.
package transport

import (
	"context"
	"net"

	"github.com/sshplan/sshplan/sshexec"
)

// Link is one user's handle on a machine. Its methods mean what those of
// [sshexec.Host] do, and fail with that package's errors.
type Link interface {
	// Run may send its commands more than once.
	Run(ctx context.Context, commands ...sshexec.Command) ([]sshexec.Output, error)
	// RunFresh makes one attempt, over a login of its own.
	RunFresh(ctx context.Context, command sshexec.Command) (sshexec.Output, error)
	// RunJob runs its job at most once for each ID, until Forget.
	RunJob(ctx context.Context, job sshexec.Job) (sshexec.JobResult, error)
	Witness() string
	Forget(jobID string)
	Upload(ctx context.Context, upload sshexec.Upload) (string, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	Boot(ctx context.Context) (sshexec.Boot, error)
	LastBoot() sshexec.Boot
	// Reboot runs its command at most once, and only in the boot that it names.
	Reboot(ctx context.Context, reboot sshexec.Reboot) (sshexec.Output, error)
	AwaitBoot(ctx context.Context, wait sshexec.BootWait) (sshexec.Boot, error)
	Close() error
}

// Pool holds the links of one process's work on a job.
type Pool interface {
	// Open does no I/O.
	Open(endpoint sshexec.Endpoint, use sshexec.Use) Link
	Route(ctx context.Context, endpoint sshexec.Endpoint) (sshexec.Route, error)
	// Close drops every link at once. Jobs on the hosts go on.
	Close() error
}

// Connector makes the Pool of a job.
type Connector func(sshexec.Options) Pool

// SSH is the Connector for real hosts.
func SSH(options sshexec.Options) Pool { return sshPool{sshexec.NewPool(options)} }

type sshPool struct{ *sshexec.Pool }

func (p sshPool) Open(endpoint sshexec.Endpoint, use sshexec.Use) Link {
	return p.Pool.Open(endpoint, use)
}

// noBoots is the part of a Link that has no meaning without a host.
type noBoots struct{ refusal error }

func (noBoots) Forget(string) {}

func (noBoots) Witness() string { return "" }

func (noBoots) LastBoot() sshexec.Boot { return "" }

func (n noBoots) RunFresh(context.Context, sshexec.Command) (sshexec.Output, error) {
	return sshexec.Output{}, n.refusal
}

func (n noBoots) Boot(context.Context) (sshexec.Boot, error) { return "", n.refusal }

func (n noBoots) Reboot(context.Context, sshexec.Reboot) (sshexec.Output, error) {
	return sshexec.Output{}, n.refusal
}

func (n noBoots) AwaitBoot(context.Context, sshexec.BootWait) (sshexec.Boot, error) {
	return "", n.refusal
}
