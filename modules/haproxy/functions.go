package haproxy

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// proxies returns the names of the frontends or backends, by the word that their totals have in place of a server's name.
func proxies(statistics client.Table, totals string) (names []string) {
	for _, row := range statistics.Rows {
		if row["svname"] == totals {
			names = append(names, row["pxname"])
		}
	}
	return names
}

func serversOf(statistics client.Table, backend string) []client.Row {
	return slices.DeleteFunc(slices.Clone(statistics.Rows), func(row client.Row) bool {
		return row["pxname"] != backend || row["svname"] == "BACKEND" || row["svname"] == "FRONTEND"
	})
}

func serverLines(statistics client.Table, backend string) (lines []string) {
	for _, row := range serversOf(statistics, backend) {
		lines = append(lines, fmt.Sprintf("Name: %s Status: %s Weight: %s bIn: %s bOut: %s", row["svname"], row["status"], row["weight"], row["bin"], row["bout"]))
	}
	return lines
}

func describeBackend(statistics client.Table, backend string) *modules.Map {
	servers := modules.MapOf()
	for _, row := range serversOf(statistics, backend) {
		server := modules.MapOf("status", row["status"])
		for _, column := range []string{"weight", "bin", "bout"} {
			number, _ := strconv.Atoi(row[column]) // empty is 0
			server.Set(column, number)
		}
		servers.Set(row["svname"], server)
	}
	return servers
}

type withStatistics interface {
	statistics(context.Context, *modules.Call) (client.Table, error)
}

func addQuery[A withStatistics](r *modules.Registry, name, help string, answer func(A, client.Table) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "haproxy." + name, Help: help}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		statistics, err := a.statistics(ctx, c)
		if err != nil {
			return nil, err
		}
		return answer(a, statistics)
	})
}

type backendArgs struct {
	Backend string `salt:"backend,required" help:"The backend."`
	balancer
}

func (a backendArgs) check(statistics client.Table) error {
	if !slices.Contains(proxies(statistics, "BACKEND"), a.Backend) {
		return fmt.Errorf("HAProxy has no backend %s", a.Backend)
	}
	return nil
}

// switchTo returns the function that sets a server's state, and returns the servers of its backends.
func switchTo(state string) func(context.Context, *modules.Call, memberArgs) (modules.Value, error) {
	return func(ctx context.Context, c *modules.Call, a memberArgs) (modules.Value, error) {
		servers, err := a.placements(ctx, c)
		if err == nil {
			err = a.setState(ctx, c, servers, state)
		}
		if err != nil {
			return nil, err
		}
		statistics, err := a.statistics(ctx, c)
		backends := modules.MapOf()
		for _, p := range servers {
			backends.Set(p.Backend, strings.Join(serverLines(statistics, p.Backend), "\n"))
		}
		return backends, err
	}
}

type stateArgs struct {
	member
	State string `salt:"state,required" help:"One of ready, drain and maint."`
	balancer
}

func (a stateArgs) Validate() error {
	if !slices.Contains([]string{ready, drain, maint}, a.State) {
		return fmt.Errorf("state must be ready, drain or maint, not %.80q", a.State)
	}
	return memberArgs{a.member, a.balancer}.Validate()
}

type weightArgs struct {
	member
	Weight string `salt:"weight" default:"0" help:"From 0 to 256, or a share of the configured weight, such as 50%."`
	balancer
}

var weightForm = regexp.MustCompile(`^\d+%?$`)

func (a weightArgs) Validate() error {
	if !weightForm.MatchString(a.Weight) {
		return fmt.Errorf("weight must be a number or a percentage, not %.80q", a.Weight)
	}
	return memberArgs{a.member, a.balancer}.Validate()
}

func getWeight(ctx context.Context, c *modules.Call, a memberArgs) (modules.Value, error) {
	text, err := client.Read(ctx, c, modules.Probe{Name: "haproxy.weight", Script: a.script("send 'get weight " + a.String() + "'")})
	if text = strings.TrimSpace(text); err == nil && !strings.Contains(text, "(initial ") {
		err = fmt.Errorf("HAProxy gave no weight for %s: %s", a.member, text)
	}
	return text, err
}

type waitStateArgs struct {
	Backend string        `salt:"backend,required" help:"The backend."`
	Server  string        `salt:"server,required" help:"The server."`
	Value   string        `salt:"value" default:"up" help:"The status to wait for, such as up, down, drain or maint."`
	Timeout time.Duration `salt:"timeout" default:"300" help:"How long to wait."`
	balancer
}

func (a waitStateArgs) Validate() error {
	return errors.Join(member{a.Server, a.Backend}.check(), a.balancer.Validate())
}

func registerFunctions(r *modules.Registry) {
	for word, totals := range map[string]string{"frontends": "FRONTEND", "backends": "BACKEND"} {
		addQuery(r, "show_"+word, "Returns the names of the "+word+", one on a line.", func(_ balancer, t client.Table) (modules.Value, error) {
			return strings.Join(proxies(t, totals), "\n"), nil
		})
	}
	addQuery(r, "list_frontends", "Returns the names of the frontends.", func(_ balancer, t client.Table) (modules.Value, error) {
		return value.Strings(proxies(t, "FRONTEND")), nil
	})
	addQuery(r, "list_backends", "Returns the backends.", func(a struct {
		Servers bool `salt:"servers" default:"true" help:"Return a map with the servers of each, instead of only names."`
		balancer
	}, t client.Table) (modules.Value, error) {
		backends := modules.MapOf()
		for _, name := range proxies(t, "BACKEND") {
			backends.Set(name, describeBackend(t, name))
		}
		if !a.Servers {
			return value.NewList(backends.Keys()...), nil
		}
		return backends, nil
	})
	addQuery(r, "get_backend", "Returns the status, weight and traffic of a backend's servers.", func(a backendArgs, t client.Table) (modules.Value, error) {
		return describeBackend(t, a.Backend), a.check(t)
	})
	addQuery(r, "list_servers", "Returns a line for each server of a backend.", func(a struct {
		backendArgs
		Objectify bool `salt:"objectify" help:"Return a list of the lines."`
	}, t client.Table) (modules.Value, error) {
		if a.Objectify {
			return value.Strings(serverLines(t, a.Backend)), a.check(t)
		}
		return strings.Join(serverLines(t, a.Backend), "\n"), a.check(t)
	})
	addQuery(r, "get_sessions", "Returns how many sessions a server has, as text.", func(a memberArgs, t client.Table) (modules.Value, error) {
		if row := serverRow(t, a.member); row != nil {
			return row["scur"], nil
		}
		return nil, fmt.Errorf("HAProxy has no server %s", a.member)
	})
	lookup.Add(r, modules.Function[memberArgs]{Name: "haproxy.enable_server", Help: "Ends a server's maintenance or draining."}, switchTo(ready))
	lookup.Add(r, modules.Function[memberArgs]{Name: "haproxy.disable_server", Help: "Puts a server in maintenance."}, switchTo(maint))
	lookup.Add(r, modules.Function[stateArgs]{Name: "haproxy.set_state", Help: "Sets a server's administrative state."},
		func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Value, error) {
			servers, err := memberArgs{a.member, a.balancer}.placements(ctx, c)
			if err != nil {
				return nil, err
			}
			return "", a.setState(ctx, c, servers, a.State)
		})
	lookup.Add(r, modules.Function[memberArgs]{Name: "haproxy.get_weight", Help: "Returns a server's weight, as in 1 (initial 1)."}, getWeight)
	lookup.Add(r, modules.Function[weightArgs]{Name: "haproxy.set_weight", Help: "Sets a server's weight, and returns it."},
		func(ctx context.Context, c *modules.Call, a weightArgs) (modules.Value, error) {
			if err := a.send(ctx, c, "set weight "+a.String()+" "+a.Weight); err != nil {
				return nil, err
			}
			return getWeight(ctx, c, memberArgs{a.member, a.balancer})
		})
	lookup.Add(r, modules.Function[waitStateArgs]{Name: "haproxy.wait_state", Help: "Waits until a server has a status, and tells whether it has."},
		func(ctx context.Context, c *modules.Call, a waitStateArgs) (modules.Value, error) {
			wanted := strings.ToLower(a.Value)
			now, err := a.await(ctx, c, member{a.Server, a.Backend}, "status", wanted, a.Timeout)
			return now == wanted, err
		})
}
