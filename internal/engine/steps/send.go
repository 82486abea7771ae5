package steps

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// addSending adds what in Salt sends data to the master. Here it goes to the job.
func addSending(r *modules.Registry) {
	modules.AddFunction(r, modules.Function[mineSendArgs]{
		Name: "mine.send", Run: mineSend, Help: "Call a function, and have mine.get return its value for the rest of the job.",
	})
	modules.AddFunction(r, modules.Function[mineDeleteArgs]{
		Name: "mine.delete", Help: "Take back what mine.send has sent.",
		Run: func(_ context.Context, c *modules.Call, a mineDeleteArgs) (modules.Return, error) {
			return modules.Return{Value: true}, changeSent(call.Of(c), func(sent *value.Map) { sent.Delete(a.Name) })
		},
	})
	const eventHelp = "Put an event in the job's journal, where 'plan events' shows it. Nothing reacts to it."
	r.SetTraits("event", modules.Traits{NeedsNoHost: true})
	modules.AddFunction(r, modules.Function[eventArgs]{
		Name: "event.send", Help: eventHelp, Ignores: []string{"preload"},
		Run: func(ctx context.Context, c *modules.Call, a eventArgs) (modules.Return, error) {
			return modules.Return{Value: true}, a.send(ctx, c, a.Tag)
		},
	})
	modules.AddFunction(r, modules.Function[fireArgs]{
		Name: "event.fire_master", Aliases: []string{"event.fire"}, Help: eventHelp, Ignores: []string{"preload"},
		Run: func(_ context.Context, c *modules.Call, a fireArgs) (modules.Return, error) {
			return modules.Return{Value: true}, announce(call.Of(c), a.Tag, a.Data)
		},
	})
	ignored := []string{"preload", "sfun"}
	modules.AddState(r, modules.State[eventStateArgs]{
		Name: "event.send", Aliases: []string{"event.fire_master"}, Help: eventHelp, Ignores: ignored, Decide: decideEvent, OnWatch: decideEvent,
	})
	modules.AddState(r, modules.State[eventStateArgs]{
		Name: "event.wait", Help: "Like event.send, but only when a watched state changes.", Ignores: ignored, OnWatch: decideEvent,
		Decide: func(context.Context, *modules.Call, eventStateArgs) (modules.Decision, error) {
			return modules.Decision{}, nil
		},
	})
}

// mayAct is for a function that changes the job, which is as little a test run's to do as changing a host.
func mayAct(f *call.Frame) error {
	if err := f.Host.Begin(); err != nil {
		return err
	}
	rights := f.Host.Allow(session.Rights{})
	if f.Host.Allow(rights); !rights.Act {
		return session.ErrOnlyTesting
	}
	return nil
}

type mineSendArgs struct {
	Name       string        `salt:"name,required,alias=func" help:"The name for mine.get. It is also the function, unless mine_function is given."`
	Positional []value.Value `salt:",args" help:"The function's arguments."`
	Named      *value.Map    `salt:",kwargs" help:"Its arguments by name, and mine_function."`
}

type mineDeleteArgs struct {
	Name string `salt:"fun,required" help:"The name that it was sent under."`
}

// Forwards tells the job whose arguments these are, as some may be secret.
func (a mineSendArgs) Forwards(*modules.Registry) []signature.Forward {
	name, args := mineCall(a.Name, modules.Args{Positional: value.NewList(a.Positional...), Named: a.Named.Copy()})
	return []signature.Forward{{Name: name, Positional: args.Positional, Named: args.Named}}
}

func mineSend(ctx context.Context, c *modules.Call, a mineSendArgs) (modules.Return, error) {
	f, inner := call.Of(c), a.Forwards(c.Registry)[0]
	if err := mayAct(f); err != nil {
		return modules.Return{}, err
	}
	ret, err := f.CallForUser(ctx, inner.Name, modules.Args{Positional: inner.Positional, Named: inner.Named})
	if err != nil {
		return modules.Return{}, fmt.Errorf("%s failed: %w", inner.Name, err)
	}
	if f.Job().Request.Command == project.CommandExec {
		f.Job().Warn("mine.send: the value lasts only for this job. For later ones, put the function in the host's mine_functions")
	}
	return modules.Return{Value: true}, changeSent(f, func(sent *value.Map) { sent.Set(a.Name, ret.Value) })
}

const sendsToMine = "mine.send"

// Foresee tells a check's job if a state sends to the mine. What later states read there cannot be known ahead.
func Foresee(j *job.Job, state *sls.State) {
	if state.Name == sendsToMine || state.Args.Has(sendsToMine) {
		j.Controller.Mark(sendsToMine, true)
	}
}

// sentToMine returns what the frame's host has sent in this job. The map is not to be changed.
func sentToMine(f *call.Frame) *value.Map {
	n := f.Session.Node
	if sent := n.Mine.Sent.Load(); sent != nil {
		return sent
	}
	return f.Job().Record.SentToMine(n.ID())
}

func changeSent(f *call.Frame, change func(sent *value.Map)) error {
	if err := mayAct(f); err != nil {
		return err
	}
	sent := sentToMine(f).Copy()
	change(sent)
	f.Session.Node.Mine.Sent.Store(sent)
	f.Job().Record.SaveSentToMine(f.Session.Node.ID(), sent)
	return f.Session.Commit() // a host that has succeeded does not send it again
}

type eventData struct {
	Data        *value.Map  `salt:"data" help:"The event's data."`
	WithEnv     value.Value `salt:"with_env" help:"Add the login's environment, or the variables in a list."`
	WithGrains  value.Value `salt:"with_grains" help:"Add the grains, or those in a list."`
	WithPillar  value.Value `salt:"with_pillar" help:"Has a mask in place of pillar, which is never stored."`
	WithEnvOpts bool        `salt:"with_env_opts" help:"Add saltenv and pillarenv."`
	More        *value.Map  `salt:",kwargs" help:"Further data."`
}

type eventArgs struct {
	Tag string `salt:"tag,required" help:"The event's tag."`
	eventData
}

type fireArgs struct {
	Data value.Value `salt:"data,required" help:"The event's data."`
	Tag  string      `salt:"tag,required" help:"Its tag."`
}

type eventStateArgs struct {
	Tag         string `salt:"name" help:"The event's tag."`
	ShowChanged bool   `salt:"show_changed" default:"true" help:"Report the event as a change."`
	eventData
}

func (e eventData) send(ctx context.Context, c *modules.Call, tag string) error {
	data := value.NewMap()
	for _, with := range []struct {
		key   string
		which value.Value
	}{{"environ", e.WithEnv}, {"grains", e.WithGrains}, {"pillar", e.WithPillar}} {
		if !value.Truth(with.which) {
			continue
		}
		function := with.key + ".items"
		keys, onlySome := with.which.(*value.List)
		if onlySome {
			function = with.key + ".item"
		}
		if onlySome && with.key == "environ" {
			keys = value.NewList(keys)
		}
		ret, err := c.Run(ctx, function, modules.Args{Positional: keys})
		if err != nil {
			return err
		}
		if data.Set(with.key, ret.Value); c.Registry.Traits(function).ReturnsSecrets {
			data.Set(with.key, mask.Hidden)
		}
	}
	if e.WithEnvOpts {
		value.Merge(data, value.MapOf("saltenv", c.Saltenv, "pillarenv", call.Of(c).View.Pillarenv), false)
	}
	value.Merge(data, e.More, false)
	value.Merge(data, e.Data, false)
	return announce(call.Of(c), tag, data)
}

func announce(f *call.Frame, tag string, data value.Value) error {
	if err := mayAct(f); err != nil {
		return err
	}
	f.Session.Emit(result.Event{Kind: result.Sent, Text: tag, Return: new(result.FromValue(f.Host.ID(), "event.send", data, 0))})
	return nil
}

func decideEvent(_ context.Context, c *modules.Call, a eventStateArgs) (modules.Decision, error) {
	var changes *value.Map
	if a.ShowChanged {
		changes = value.MapOf("tag", a.Tag, "data", nil)
		if a.Data != nil {
			changes.Set("data", a.Data)
		}
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: "Event would have been fired", Changes: changes},
		Act: func(ctx context.Context) (modules.Outcome, error) {
			if err := a.send(ctx, c, a.Tag); err != nil {
				return modules.Outcome{}, err
			}
			return modules.Outcome{Comment: "Event fired", Changes: changes}, nil
		},
	}, nil
}
