package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/sshexec"
)

// HostInfo is a host that a target picks, and the way to it.
type HostInfo struct {
	*inventory.Host
	Route sshexec.Route
	// Problem is why the host cannot be reached, or cannot be told to match.
	Problem error
	// Secrets hides what the inventory decrypted, which any of these fields may hold.
	Secrets *mask.Masker
}

// Hosts returns the hosts of a target. It connects only where the target needs live grains.
func (e *Engine) Hosts(ctx context.Context, target string, options Options) ([]HostInfo, error) {
	j, picked, err := e.pick(ctx, target, options, project.NeedsNoVault)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	decrypted := secret.NewScope(nil)
	decrypted.HideDecrypted(j.Decrypted()...)
	_, secrets := decrypted.Maskers()
	hosts := make([]HostInfo, 0, len(picked.Hosts))
	for _, id := range picked.Hosts {
		host := j.Inventory.Host(id)
		route, err := j.Pool.Route(ctx, host.Endpoint)
		if host.Endpoint.Down != "" {
			err = errors.New(host.Endpoint.Down)
		}
		hosts = append(hosts, HostInfo{Host: host, Route: route, Problem: cmp.Or(picked.Undecided[id], err), Secrets: secrets})
	}
	return hosts, nil
}

// pick returns the hosts of a target, and a job that keeps nothing, which the caller must close.
func (e *Engine) pick(ctx context.Context, target string, options Options, needs project.Needs) (*job.Job, fanout.Selection, error) {
	p, err := e.open(ctx, Request{Command: CommandExec, Target: target, Options: options}, needs)
	if err != nil {
		return nil, fanout.Selection{}, err
	}
	parsed, err := p.ParseTarget(target, "")
	if err != nil {
		return nil, fanout.Selection{}, err
	}
	j := e.unrecorded(p)
	return j, fanout.Select(ctx, j, parsed).Narrow(ctx, j, p.Limit), nil
}

func (e *Engine) unrecorded(p *project.Project) *job.Job {
	jid := journal.NewJID()
	j := job.Unrecorded(p, jid, e.connect(p, jid, false), transport.Local)
	j.MaskWarnings()
	return j
}
