// Package call gives one call of a state or function all that it works with: its
// host, its grains and pillar, the file roots, and the other functions.
package call

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/peers"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// MaxDepth bounds state runs inside state runs, and plans inside plans.
const MaxDepth = 8

// View is how one function call or state run sees its host.
type View struct {
	Saltenv, Pillarenv string
	Test               bool
	// Overrides is merged over the host's pillar.
	Overrides *value.Map
	// pillar is nil until it is first used.
	pillar *value.Map
}

// ReloadPillar has the next use render pillar again.
func (v *View) ReloadPillar() { v.pillar = nil }

// RenderOptions are the arguments of all that compiles state files.
type RenderOptions struct {
	Saltenv   string     `salt:"saltenv" help:"The environment of the state files."`
	Pillarenv string     `salt:"pillarenv" help:"The environment of the pillar files."`
	Pillar    *value.Map `salt:"pillar" help:"Data to merge over the host's pillar."`
}

// Frame is one call of a state or function.
type Frame struct {
	Session *session.Session
	Host    session.Host
	View    *View
	// Depth counts the state runs and compilations that the call is inside of.
	Depth int
	// State is nil for a function on its own.
	State *State
	// Trace says what the call's templates did.
	Trace Trace

	// grains are those that the call has last been given.
	grains   *value.Map
	lastTurn lastTurn
}

// State is what a frame knows of the state that it is for.
type State struct {
	SLS, ID, Saltenv string
	Watched          []string
	Required         []modules.RequiredState
	AfterPending     bool
	Peers            func(function string) []peers.State
	// Umask is the one that the state gives its work, in octal, or "".
	Umask string
	// Templates is shared by the state's look-ahead and its real call, so that each is rendered once.
	Templates *Templates
	// Inner is what the state runs that the state has started have changed, also in earlier tries.
	Inner *carry.Set
	// NewFiles holds what the state would create, and newBytes the size of that.
	NewFiles []result.NewFile
	newBytes int64
}

// Trace lets a check tell a broken template from one that only a real host could render.
type Trace struct {
	ReadGrains bool
	// TemplateFault is set if a template failed, and no answer of the host can be the cause.
	TemplateFault error
}

// Unrecorded returns a frame for a question that is no part of the job's record.
func Unrecorded(s *session.Session) *Frame {
	return &Frame{Session: s, Host: s.Live(s.Tape.Function(), nil), View: &View{}}
}

// Of returns the frame behind a call, for the functions that the engine itself provides.
func Of(c *modules.Call) *Frame { return c.Files.(files).frame }

// Job returns the job that the call is part of.
func (f *Frame) Job() *job.Job { return f.Session.Job }

// Module returns what a module is given.
func (f *Frame) Module() *modules.Call {
	c := &modules.Call{
		Host: f.Host, Facts: f.Facts(), Files: files{f}, Registry: f.Job().Registry,
		Test: f.View.Test, Saltenv: cmp.Or(f.saltenv(), "base"), Log: f.Host.Log,
	}
	if s := f.State; s != nil {
		c.SLS, c.ID, c.Watched, c.Required = s.SLS, s.ID, s.Watched, s.Required
		c.AfterPending = s.AfterPending
	}
	return c
}

func (f *Frame) saltenv() string {
	if f.State != nil {
		return f.State.Saltenv
	}
	return f.View.Saltenv
}

// CallForUser calls a function that a template or the mine names. As in Salt, it really runs in a test run too.
func (f *Frame) CallForUser(ctx context.Context, function string, args modules.Args) (modules.Return, error) {
	return f.callForUser(ctx, f.Module(), function, args, false)
}

// CallGuard is CallForUser for a guard, whose commands may run on the controller.
func (f *Frame) CallGuard(ctx context.Context, function string, args modules.Args) (modules.Return, error) {
	return f.callForUser(ctx, f.Module(), function, args, true)
}

func (f *Frame) callForUser(ctx context.Context, c *modules.Call, function string, args modules.Args, isGuard bool) (modules.Return, error) {
	f.Job().HideFunctionArguments(f.Session.Secrets, function, args)
	traits := c.Registry.Traits(function)
	if traits.RunsCommands && !isGuard { // a guard's is found with its line
		f.Job().WarnOfSaltCall(value.NewList(args.Positional, args.Named), value.Origin{})
	}
	mayRunCommands := (isGuard && !traits.UsersCode) || f.Job().Options.AllowLocal
	before := f.Host.Allow(session.Rights{Act: true, Guard: isGuard, Local: traits.SendsRequests || ((traits.RunsCommands || traits.EditsFiles) && mayRunCommands)})
	defer f.Host.Allow(before)
	if jinja.UnknownsOf(ctx) != nil {
		return f.runHostless(ctx, c, function, args)
	}
	return f.runDeriving(ctx, c, function, args)
}

// Protect turns a module's panic into its failure, so that one host's bad luck does not end the rollout.
func Protect(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a module crashed, which is a bug in it: %v", cause)
		}
	}()
	return f()
}
