package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/steps"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
)

// checkTopFile checks each host's highstate, and then the files that no host is known to get.
func (c *checker) checkTopFile(ctx context.Context, top sls.Named, args steps.PlanArgs) error {
	request, err := c.job.Tree.AsTop(top)
	if err != nil {
		return err
	}
	request.Exclude, c.Kind = args.Exclude, AsTop
	if c.job.NoInventory != nil {
		c.skip(value.Origin{}, "There is no inventory, so the highstate was checked for a host named 'host'.")
	}
	var entries []sls.TopEntry
	var idle []string
	isGiven, hosts := map[sls.TopEntry]bool{}, c.hosts(ctx)
	for _, host := range hosts {
		if c.checkHighstate(ctx, host, args.RenderOptions, request) {
			c.Hosts++
		} else {
			idle = append(idle, host)
		}
		for _, entry := range c.topEntries(ctx, host, args.RenderOptions, request) {
			key := sls.TopEntry{Env: entry.Env, Name: entry.Name}
			if _, isListed := isGiven[key]; !isListed {
				entries = append(entries, entry)
			}
			isGiven[key] = isGiven[key] || entry.Matches
		}
	}
	if len(idle) > 0 && c.job.NoInventory == nil {
		c.note(fmt.Sprintf("The top file gives no states to %d of the hosts, such as %s.", len(idle), idle[0]))
	}
	for _, entry := range entries {
		if !isGiven[sls.TopEntry{Env: entry.Env, Name: entry.Name}] {
			c.checkUnmatched(ctx, hosts[0], args.RenderOptions, entry)
		}
	}
	return nil
}

// checkHighstate reports whether the top file gives a host anything.
func (c *checker) checkHighstate(ctx context.Context, host string, o call.RenderOptions, request sls.Request) bool {
	run, faults := c.compileStates(ctx, host, o, request, value.Origin{})
	if slices.ContainsFunc(faults, isNoTopMatch) {
		c.Compiled = true
		return false
	}
	for _, fault := range faults {
		if c.job.NoInventory != nil && lacksData(fault) {
			c.doubt(fault)
		} else {
			c.report(fault)
		}
	}
	if run != nil {
		c.Compiled, c.States = true, max(c.States, len(run.States))
		c.checkHostStates(ctx, run, true)
	}
	return true
}

func isNoTopMatch(fault *diag.Diagnostic) bool { return errors.Is(fault, sls.ErrNoTopMatch) }

func (c *checker) topEntries(ctx context.Context, host string, o call.RenderOptions, request sls.Request) []sls.TopEntry {
	f := call.Unrecorded(session.Unrecorded(c.job, c.job.Node(host)))
	c.assumeGrains(f.Session.Node)
	return c.job.Tree.TopEntries(jinja.WithUnknowns(ctx, &jinja.Unknowns{}), f.Compiler(f.Host.Scope(), o, true).RenderScope(), request)
}

// checkUnmatched checks a file on its own, for a host that it is not meant for. Only what no other host could mend is a fault.
func (c *checker) checkUnmatched(ctx context.Context, host string, o call.RenderOptions, entry sls.TopEntry) {
	c.skip(entry.Origin, fmt.Sprintf("%s: no host is known to match '%s', so '%s' was checked only on its own.", entry.Origin, entry.Target, entry.Name))
	o.Saltenv = entry.Env
	doubts := c.withholding(func() {
		run, faults := c.compileStates(ctx, host, o, sls.Request{SLS: []string{entry.Name}}, entry.Origin)
		if c.report(faults...); run != nil {
			c.checkHostStates(ctx, run, true)
		}
	})
	for _, fault := range doubts {
		c.doubt(fault)
	}
}
