package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/sshexec"
)

// HostInfo is a host that a target picks, and the way to it.
type HostInfo struct {
	*inventory.Host
	Route sshexec.Route
	// Problem is why the host cannot be reached, or cannot be told to match.
	Problem error
}

// Hosts returns the hosts of a target. It connects only where the target needs live grains.
func (e *Engine) Hosts(ctx context.Context, target string, options Options) ([]HostInfo, error) {
	j, err := e.offRecord(ctx, Request{Command: CommandExec, Target: target, Options: options})
	if err != nil {
		return nil, err
	}
	defer j.close()
	parsed, err := j.parseTarget(target, "")
	if err != nil {
		return nil, err
	}
	picked := j.narrow(ctx, selection{hosts: j.allHosts()}, parsed)
	if j.limit != nil {
		picked = j.narrow(ctx, picked, j.limit)
	}
	var hosts []HostInfo
	for _, id := range picked.hosts {
		host := j.inventory.Host(id)
		route, err := j.pool.Route(ctx, host.Endpoint)
		if host.Endpoint.Down != "" {
			err = errors.New(host.Endpoint.Down)
		}
		hosts = append(hosts, HostInfo{Host: host, Route: route, Problem: cmp.Or(picked.undecided[id], err)})
	}
	return hosts, nil
}

// offRecord returns a job without a journal, for commands that change nothing.
func (e *Engine) offRecord(ctx context.Context, request Request) (*job, error) {
	work, err := e.openWorkspace(ctx, request)
	if err != nil {
		return nil, err
	}
	return newJob(work, journal.NewJID(), unrecorded{}, nil), nil
}
