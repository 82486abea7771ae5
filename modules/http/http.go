// Package http asks web servers from the host's side, as health checks do.
package http

import (
	"context"
	"time"

	"github.com/sshplan/sshplan/modules"
)

// ignored only choose Salt's client, or what it logs.
var ignored = []string{"backend", "hide_fields"}

// Register adds the http functions and states.
func Register(r *modules.Registry) {
	r.SetTraits("http", modules.Traits{SendsRequests: true})
	modules.AddFunction(r, modules.Function[queryArgs]{
		Name: "http.query", Help: "Send a request from the host, and return the answer.", Ignores: ignored,
		Run: func(ctx context.Context, c *modules.Call, a queryArgs) (modules.Return, error) {
			data, err := a.send(ctx, c, a.URL, a.report)
			return modules.Return{Value: data}, err
		},
	})
	modules.AddFunction(r, modules.Function[waitArgs]{
		Name: "http.wait_for_successful_query", Help: "Repeat a request until it is answered without an error.", Ignores: ignored,
		Run: func(ctx context.Context, c *modules.Call, a waitArgs) (modules.Return, error) {
			data, err := a.poll(ctx, c, a.URL, a.report, waitLimits{a.WaitFor, a.Interval}, answered)
			return modules.Return{Value: data}, err
		},
	})
	modules.AddState(r, modules.State[queryState]{
		Name: "http.query", Help: "Send a request from the host, and check the answer's status or text.",
		Ignores: append([]string{"text"}, ignored...), Decide: decideQuery,
	})
	modules.AddState(r, modules.State[waitState]{
		Name: "http.wait_for_successful_query", Help: "Repeat a request until the answer has the wanted status or text.",
		Ignores: append([]string{"text"}, ignored...), Decide: decideWait,
	})
}

type queryArgs struct {
	URL string `salt:"url,required" help:"An http or https URL."`
	request
	report
}

func (a *queryArgs) Validate() error { return a.validate(a.URL) }

type waitArgs struct {
	URL     string        `salt:"url,required" help:"An http or https URL."`
	WaitFor time.Duration `salt:"wait_for" default:"300" help:"Seconds after which to give up."`
	pause
	request
	report
}

func (a *waitArgs) Validate() error { return a.validate(a.URL) }

type pause struct {
	Interval time.Duration `salt:"request_interval" default:"1" help:"Seconds between attempts."`
}

type waitLimits struct{ total, interval time.Duration }

func answered(data *modules.Map) (bool, error) { return !data.Has("error"), nil }

// poll repeats the request until an answer is good or the time is up, and returns the last answer.
func (r request) poll(ctx context.Context, c *modules.Call, address string, wanted report, p waitLimits, good func(*modules.Map) (bool, error)) (*modules.Map, error) {
	// A server that accepts and then hangs must not outlast the wait, but the last attempt still gets a fair chance.
	const leastTimeout = 10 * time.Second
	deadline, timeout := time.Now().Add(p.total), r.Timeout
	for {
		if p.total > 0 {
			r.Timeout = min(timeout, max(time.Until(deadline), leastTimeout))
		}
		data, err := r.send(ctx, c, address, wanted)
		if err != nil {
			return nil, err
		}
		if done, err := good(data); done || err != nil || !time.Now().Before(deadline) {
			return data, err
		}
		select {
		case <-time.After(min(p.interval, time.Until(deadline))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
