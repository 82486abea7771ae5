package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/minion"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// maxRefusals bounds how often one message is sent that Python does not take.
const maxRefusals = 4

// Interpret makes files a [python.Interpreter].
func (f files) Interpret(ctx context.Context, c *modules.Call, request python.Request) (modules.Return, error) {
	frame := f.frame
	if err := frame.Host.Begin(); err != nil {
		return modules.Return{}, err
	}
	if request.Op == python.Op(python.Runners) && !frame.Session.Node.IsController {
		return modules.Return{}, fmt.Errorf("the runner %s is Python for the controller; call it from a plan or from pillar", request.Name)
	}
	return frame.interpret(ctx, c, request)
}

// interpret is a conversation with Python. Each of its turns is an action, which hands over one message and waits for the reply.
// A turn happens at most once, and a resume plays back those that have ended, and attaches the one that has not:
//
//	act:python#1        "call vhost.present"   -> "call back file.managed"
//	back#1              the probes and actions of file.managed, and then its result
//	act:python.quick#1  "here is that result"  -> "vhost.present has returned"
func (f *Frame) interpret(ctx context.Context, c *modules.Call, request python.Request) (modules.Return, error) {
	before := f.Host.Allow(session.Rights{})
	defer f.Host.Allow(before)
	rights := session.Rights{Act: before.Act, Local: before.Local}
	switch request.Op {
	case python.Op(python.States):
		rights.Act = true // in a test run too, as the state is told of that
	case python.Op(python.Modules):
	default:
		rights = session.Rights{Act: true, Local: f.Job().Options.AllowLocal}
	}
	if f.Session.Node.IsController && !rights.Local {
		return modules.Return{}, fmt.Errorf("%s is Python that would run on the controller; pass --allow-local if that is meant", request.Name)
	}
	f.Host.Allow(rights)

	setting := python.Setting{Options: f.options(c), Saltenv: c.Saltenv}
	if f.State != nil {
		setting.Umask = f.State.Umask
	}
	reply, err := f.turn(ctx, c, request.Name, request.Message(setting), "")
	for err == nil && reply.Kind == python.CallsBack {
		var answer python.Answer
		if answer, err = f.callBack(ctx, c, request, reply); err == nil {
			reply, err = f.turn(ctx, c, request.Name, reply.Answer(answer), reply.Turn)
		}
		f.Session.LeftInPython()
	}
	if err != nil {
		return modules.Return{}, err
	}
	ret, err := reply.Result()
	if f.State == nil && ret.Retcode == 0 && reportsFailure(ret.Value) {
		ret.Retcode = 1
	}
	return ret, err
}

// reportsFailure is how Salt's minion judges the return of a function that was called on its own.
func reportsFailure(returned value.Value) bool {
	m, _ := returned.(*value.Map)
	for _, key := range []string{"result", "success"} {
		if verdict, has := m.Get(key); has && !value.Truth(verdict) {
			return true
		}
	}
	return false
}

func (f *Frame) options(c *modules.Call) *value.Map {
	options := minion.Options(f.Host.ID(), f.saltenv(), f.View.Pillarenv, c.Test)
	if facts, is := c.Facts.(Facts); is {
		options.Set("id", facts.node().ID()) // pillar's calls run on the controller, for a host
	}
	options.Set("jid", f.Job().JID)
	return options
}

// lastTurn is a frame's latest turn, and where that left its record.
type lastTurn struct {
	name     string
	scope    *record.Scope
	progress int
}

// turn sends a message until Python takes it. Which turns there are depends only on the record, so a replay has the same ones.
func (f *Frame) turn(ctx context.Context, c *modules.Call, subject string, m python.Message, earlier string) (reply python.Reply, err error) {
	facts, err := factsFor(ctx, c)
	if err != nil {
		return reply, err
	}
	s, scope := f.Session, f.Host.Scope()
	// Any other action may have ended the process, as a reboot does. Only a durable turn can tell that from an end in mid-call.
	if last := f.lastTurn; earlier == "" && last.scope == scope && last.progress == scope.Progress() {
		earlier = last.name
	}
	if f.lastTurn = (lastTurn{}); s.Node.IsController {
		earlier = "" // its jobs cost no more than that
	}
	for range maxRefusals {
		action, err := s.Python().Turn(f.Job().Python, m, facts, earlier)
		if err == nil {
			reply, err = f.exchange(ctx, action)
		}
		if err == nil && reply.Kind == python.Busy {
			reply, err = f.exchange(ctx, s.Python().Await(reply.Turn))
		}
		if err != nil {
			if earlier != "" {
				s.LeftInPython()
			}
			return reply, err
		}
		if reply.Output != "" {
			f.Host.Log(modules.Detail, subject+": "+reply.Output)
		}
		switch mayHaveBegun := earlier != "" || m.IsAnswer(); {
		case reply.Kind == python.Lost || (reply.Kind == python.Absent && mayHaveBegun):
			unknown := &session.UnknownError{Why: "Python ended in the middle of " + subject +
				". Check the host; it is not called again unless you pass --rerun-unknown to 'plan resume'."}
			s.NoteUnknown(unknown)
			return reply, unknown
		case reply.Kind == python.Absent || reply.Kind == python.Outdated || reply.Kind == python.NeedsFacts:
			earlier = ""
		default:
			f.lastTurn = lastTurn{reply.Turn, scope, scope.Progress()}
			return reply, nil
		}
	}
	return reply, nil
}

func (f *Frame) exchange(ctx context.Context, action modules.Action) (python.Reply, error) {
	out, err := f.Host.Act(ctx, action)
	if err != nil {
		return python.Reply{}, err
	}
	return f.Session.Python().Read(out)
}

func factsFor(ctx context.Context, c *modules.Call) (python.Facts, error) {
	grains, err := c.Facts.Grains(ctx)
	if err != nil {
		return python.Facts{}, err
	}
	pillar, err := c.Facts.Pillar(ctx)
	if err != nil {
		return python.Facts{}, err
	}
	return python.FactsOf(grains, pillar)
}

// callBack serves what Python asks of plan's own functions and states. Their errors are Python's to handle, but it never
// learns of a lost link or an unknown outcome: it could try again what may have been done. It is left waiting instead.
func (f *Frame) callBack(ctx context.Context, c *modules.Call, caller python.Request, asked python.Reply) (python.Answer, error) {
	s := f.Session
	live, isLive := f.Host.(*session.Live)
	if !isLive {
		return python.Answer{}, errors.New("Python has called back outside of a call that counts, which is a bug in plan")
	}
	served := false
	done, err := live.Scope().CallBack(func(inner *record.Scope) (done record.CalledBack, err error) {
		doubts, grains := s.Doubts(), s.Node.KnownGrains()
		live.Within(inner, func() {
			var returned value.Value
			failure := Protect(func() (err error) {
				returned, err = f.serve(ctx, c, caller, asked)
				return err
			})
			done.Answer, err = python.AnswerOf(returned, failure), live.Finish()
		})
		if s.Doubts().Actions > doubts.Actions {
			err = s.Fate().Unknown
		}
		served, done.ChangedGrains = true, s.Node.KnownGrains() != grains
		return done, cmp.Or(s.Fate().Lost, err, context.Cause(ctx))
	})
	if !served && done.ChangedGrains {
		s.Node.ForgetGrains()
	}
	return done.Answer, err
}

// runScript runs a #!py file or a template of that kind.
func (f *Frame) runScript(ctx context.Context, c *modules.Call, script sls.Script) (value.Value, error) {
	request := python.Request{Op: python.RunScript, Name: script.File, Text: script.Text, Args: modules.Args{Named: script.Vars}}
	ret, err := files{f}.Interpret(ctx, c, request)
	return ret.Value, err
}

// loads reports whether a function's module loads on the host. A yes holds for the job, and is on each call's record.
func (f *Frame) loads(ctx context.Context, c *modules.Call, function string) (bool, error) {
	flag := "python:" + function
	if f.Host.Marked(flag) {
		return true, nil
	}
	ret, err := files{f}.Interpret(ctx, c, python.Request{Op: python.HasFunction, Name: function})
	f.Host.Mark(flag, ret.Value == true)
	return ret.Value == true, err
}

// framePython is the sls.Python of a frame.
type framePython struct{ frame *Frame }

func (p framePython) Run(ctx context.Context, script sls.Script) (value.Value, error) {
	return p.frame.runScript(ctx, p.frame.Module(), script)
}

func (p framePython) Loads(ctx context.Context, function string) (bool, error) {
	if !p.frame.Job().Python.Conditional(function) {
		return true, nil
	}
	return p.frame.loads(ctx, p.frame.Module(), function)
}
