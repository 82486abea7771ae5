package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

var (
	errOnlyTesting = errors.New("a test run may not change the host")
	errNotLocal    = errors.New("this would run a command on the controller; pass --allow-local if that is meant")
)

// turn is one call of a state or function. It is the modules.Host of that call.
type turn struct {
	*visit
	view *view
	// scope is the prefix of the turn's keys on the tape.
	scope  string
	counts map[string]int

	// mayAct is off while a state decides, and throughout a test.
	mayAct bool
	// mayActLocally lets a turn on the controller run commands.
	mayActLocally bool
	// uses counts requests to the host, answered from memory or not.
	uses int

	// run and state are set for a state's turn.
	run     *stateRun
	state   int
	watched []string
	// stepKey is the scope without what makes it new at each resume.
	stepKey string
	// stepPath places a step in its plan.
	stepPath string
	// guarding is set while guards run, which the state itself follows.
	guarding bool
	// scout is set if the turn only looks ahead.
	scout *scout

	// stepResult is left by a salt.* step, and stateReturn by a state.* function that was asked for directly.
	stepResult  *stepResult
	stateReturn *result.Return
	direct      bool
}

func (v *visit) newTurn(view *view, scope string) *turn {
	return &turn{visit: v, view: view, scope: scope + "/", stepKey: scope}
}

// turnOf returns the turn behind a call, for the functions that the engine itself provides.
func turnOf(c *modules.Call) *turn { return c.Host.(*turn) }

func (t *turn) call() *modules.Call {
	c := &modules.Call{
		Host: t, Facts: facts{t}, Files: files{t}, Registry: t.job.Registry,
		Test: t.view.test, Saltenv: cmp.Or(t.saltenv(), "base"), Watched: t.watched, Log: t.log,
	}
	if t.run != nil {
		declared := &t.run.States[t.state]
		c.SLS, c.ID, c.Required = declared.SLS, declared.ID, t.run.required(t.state)
	}
	return c
}

func (t *turn) saltenv() string {
	if t.run != nil {
		return t.run.declarations[t.state].saltenv
	}
	return t.view.saltenv
}

// callForUser calls a function that a template or guard names. As in Salt, it really runs in a test too.
func (t *turn) callForUser(ctx context.Context, c *modules.Call, function string, args modules.Args) (modules.Return, error) {
	defer func(mayAct, mayActLocally bool) { t.mayAct, t.mayActLocally = mayAct, mayActLocally }(t.mayAct, t.mayActLocally)
	t.mayAct = true
	t.mayActLocally = strings.HasPrefix(function, "http.") || strings.HasPrefix(function, "cmd.") && (t.guarding || t.job.options.AllowLocal)
	return c.Run(ctx, function, args)
}

// nextKey names the next thing of its kind that the turn does.
func (t *turn) nextKey(kind string) string {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[kind]++
	return t.scope + kind + "#" + strconv.Itoa(t.counts[kind])
}

func (t *turn) log(level modules.LogLevel, message string) {
	kind := result.Noted
	if level == modules.Warning {
		kind = result.Warned
	}
	if t.scout == nil {
		t.emit(result.Event{Kind: kind, Text: message})
	}
}

// interfere is called before anything that may change the host. It refuses that to a scout.
func (t *turn) interfere() error {
	t.uses++
	if t.scout != nil {
		t.scout.blocked = true
		return errScouting
	}
	t.node.changes.Add(1)
	return nil
}

func (t *turn) ID() string { return t.node.ID() }

func (t *turn) Marked(flag string) bool { return t.node.Marked(flag) }

func (t *turn) Mark(flag string, on bool) {
	if t.scout == nil {
		t.node.Mark(flag, on)
	}
}

func (t *turn) Stage(ctx context.Context, content modules.Content, dir string) (path string, err error) {
	if err := t.interfere(); err != nil {
		return "", err
	}
	err = t.send(ctx, func() (err error) {
		path, err = t.link.Upload(ctx, sshexec.Upload{Open: content.Open, Size: content.Size, SHA256: content.SHA256, Dir: dir})
		return err
	})
	return path, err
}

func (t *turn) Dial(ctx context.Context, address string) (net.Conn, error) {
	if t.scout != nil {
		return nil, t.interfere()
	}
	// A state may fetch while it decides, but a function in a test run would send a real request.
	if !t.mayAct && t.run == nil {
		return nil, errOnlyTesting
	}
	t.dialled.Store(true)
	// An HTTP client dials from goroutines of its own, so this leaves the visit alone.
	t.node.changes.Add(1)
	return t.link.Dial(ctx, address)
}

// protect turns a module's panic into its failure, so that one host's bad luck does not end the rollout.
func protect(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a module crashed, which is a bug in it: %v", cause)
		}
	}()
	return call()
}
