package haproxy

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// serverRow returns a server's statistics, or nil.
func serverRow(statistics client.Table, m member) client.Row {
	for _, row := range statistics.Rows {
		if row["pxname"] == m.Backend && row["svname"] == m.Name {
			return row
		}
	}
	return nil
}

// goal is an administrative state, and what a column of the statistics must then come to.
type goal struct {
	state, word    string
	column, value  string
	limit          time.Duration // zero does not wait
	complaint      string
	alsoAcceptable string
}

// unmet returns the servers whose statistics are not yet as the goal wants them.
func (g goal) unmet(ctx context.Context, c *modules.Call, b balancer, servers []placement) ([]placement, error) {
	if g.limit == 0 {
		return nil, nil
	}
	statistics, err := b.statistics(ctx, c)
	return slices.DeleteFunc(slices.Clone(servers), func(p placement) bool { return g.isMet(serverRow(statistics, p.member)[g.column]) }), err
}

func (a memberArgs) decide(ctx context.Context, c *modules.Call, g goal) (modules.Decision, error) {
	servers, err := a.placements(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	unmet, err := g.unmet(ctx, c, a.balancer, servers)
	if err != nil {
		return modules.Decision{}, err
	}
	changes := modules.MapOf()
	differing := slices.DeleteFunc(slices.Clone(servers), func(p placement) bool { return p.state == g.state })
	for _, p := range differing {
		changes.Set(p.String(), modules.MapOf("old", p.state, "new", g.state))
	}
	if len(differing)+len(unmet) == 0 {
		return decide.Settled("Server %s is already %s", a.member, g.word)
	}
	return modules.Decision{Outcome: decide.Outcome(changes, "Server %s is set to be %s", a.member, g.word), Act: func(ctx context.Context) (modules.Outcome, error) {
		if len(differing) > 0 {
			if err := a.setState(ctx, c, differing, g.state); err != nil {
				return modules.Outcome{}, err
			}
		}
		return decide.Outcome(changes, "Server %s is %s", a.member, g.word), g.await(ctx, c, a.balancer, servers)
	}}, nil
}

func (g goal) await(ctx context.Context, c *modules.Call, b balancer, servers []placement) error {
	unmet, err := g.unmet(ctx, c, b, servers)
	if err != nil {
		return err
	}
	for _, p := range unmet {
		now, err := b.await(ctx, c, p.member, g.column, g.value, g.limit)
		if err != nil {
			return err
		}
		if !g.isMet(now) {
			return modules.Failf("Server %s is set to %s, but after %v %s %s", p.member, g.state, g.limit, g.complaint, now)
		}
	}
	return nil
}

func (g goal) isMet(now string) bool {
	now = strings.ToLower(now)
	return now == g.value || (now != "" && now == g.alsoAcceptable)
}

func registerStates(r *modules.Registry) {
	type waitArgs struct {
		memberArgs
		Timeout time.Duration `salt:"timeout" default:"300" help:"How long to wait, in each backend, before the state fails. 0 does not wait."`
	}
	modules.AddState(r, modules.State[waitArgs]{Name: "haproxy.drained", Help: "Makes sure that a server gets no new sessions, and waits until it has none.",
		Decide: func(ctx context.Context, c *modules.Call, a waitArgs) (modules.Decision, error) {
			return a.decide(ctx, c, goal{state: drain, word: "drained", column: "scur", value: "0", limit: a.Timeout, complaint: "its number of sessions is still"})
		}})
	modules.AddState(r, modules.State[waitArgs]{Name: "haproxy.enabled", Help: "Makes sure that a server is in service, and waits until its health check says that it is up.",
		Decide: func(ctx context.Context, c *modules.Call, a waitArgs) (modules.Decision, error) {
			return a.decide(ctx, c, goal{state: ready, word: "enabled", column: "status", value: "up", alsoAcceptable: "no check", limit: a.Timeout, complaint: "its status is still"})
		}})
	modules.AddState(r, modules.State[memberArgs]{Name: "haproxy.disabled", Help: "Makes sure that a server is in maintenance, with no new sessions and no health checks.",
		Decide: func(ctx context.Context, c *modules.Call, a memberArgs) (modules.Decision, error) {
			return a.decide(ctx, c, goal{state: maint, word: "disabled"})
		}})
}
