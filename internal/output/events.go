package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// EventFormat says how an EventPrinter lays out events.
type EventFormat int

// The formats of events.
const (
	EventText      EventFormat = iota // the tag, a tab and the data, as "salt-run state.event" prints
	EventJSON                         // one array of {"tag", "data"}
	EventJSONLines                    // one {"tag", "data"} a line, for a stream that has no end
)

// EventPrinter writes journal entries as the events of Salt's bus.
type EventPrinter struct {
	Out    io.Writer
	Format EventFormat

	jobs    map[string]*bus
	printed bool
}

// Print writes the events that stand for the next entry of a job.
func (p *EventPrinter) Print(jid string, entry journal.Entry) error {
	if p.jobs[jid] == nil {
		if p.jobs == nil {
			p.jobs = map[string]*bus{}
		}
		p.jobs[jid] = &bus{job: result.Job{JID: jid}, rollouts: map[string]*result.Rollout{}, steps: map[string]*result.State{}}
	}
	events := p.jobs[jid].translate(entry)
	if entry.Kind == result.JobFinished {
		delete(p.jobs, jid)
	}
	for _, e := range events {
		e.data.Set("_stamp", entry.Time.UTC().Format("2006-01-02T15:04:05.000000"))
		if err := p.write(e); err != nil {
			return err
		}
	}
	return nil
}

func (p *EventPrinter) write(e busEvent) error {
	var before, after string
	data := value.MapOf("tag", e.tag, "data", e.data)
	switch {
	case p.Format == EventText:
		data, before, after = e.data, words.Line(e.tag)+"\t", "\n"
	case p.Format == EventJSONLines:
		after = "\n"
	case p.printed:
		before = ",\n"
	default:
		before = "[\n"
	}
	text, err := jsonText(data, value.JSONOptions{Python: p.Format == EventText})
	if err != nil {
		return fmt.Errorf("event %s: %w", e.tag, err)
	}
	p.printed = true
	_, err = io.WriteString(p.Out, before+text+after)
	return err
}

// Close ends the array of EventJSON.
func (p *EventPrinter) Close() error {
	if p.Format != EventJSON {
		return nil
	}
	end := "\n]\n"
	if !p.printed {
		end = "[]\n"
	}
	_, err := io.WriteString(p.Out, end)
	return err
}

type busEvent struct {
	tag  string
	data *value.Map
}

// bus remembers what Salt repeats in a job's later events.
type bus struct {
	job      result.Job
	rollouts map[string]*result.Rollout
	steps    map[string]*result.State
	plan     result.Report
}

func (b *bus) translate(entry journal.Entry) []busEvent {
	e := entry.Event
	b.remember(e)
	if whole, finished := b.plan.Step(e.Step); finished && e.Kind == result.StepFinished {
		e.State = &whole
	}
	one := func(data *value.Map) []busEvent { return []busEvent{{entry.Tag, data}} }
	switch {
	case e.Kind == result.Sent && e.Return != nil:
		return one(value.MapOf("id", e.Return.Host, "tag", entry.Tag, "cmd", "_minion_event", "pretag", nil, "data", e.Return.Data))
	case !strings.HasPrefix(entry.Tag, "salt/"):
		return append(one(ownData(e)), b.runnerArgs(e)...)
	case e.Kind == result.JobStarted:
		return one(b.runData())
	case e.Kind == result.JobFinished:
		data, controller := b.runData(), b.plan.Controller()
		data.Set("return", result.Orchestration(controller))
		data.Set("success", controller.Retcode == 0)
		return one(data)
	case e.Kind == result.RolloutStarted && e.Rollout != nil:
		ro := e.Rollout
		return append(b.stepArgs(e), one(value.MapOf("jid", e.JID, "tgt", ro.Target, "tgt_type", ro.TargetType, "user", b.job.User,
			"fun", ro.Function, "arg", b.arguments(e.JID), "minions", value.Strings(ro.Hosts), "missing", value.NewList()))...)
	case e.Kind == result.HostFinished && e.Return != nil:
		return append(one(b.returnData(e.JID, e.Return)), b.stateErrors(e.JID, e.Return)...)
	case e.Kind == result.Booted:
		sentence := "Minion " + e.Host + " started at " + e.Time.Format("Mon Jan _2 15:04:05 2006")
		return one(value.MapOf("id", e.Host, "tag", entry.Tag, "cmd", "_minion_event", "pretag", nil, "data", sentence))
	}
	return one(ownData(e))
}

func (b *bus) remember(e result.Event) {
	switch e.Kind {
	case result.JobStarted:
		if e.Job != nil {
			b.job = *e.Job
		}
	case result.StepStarted:
		b.steps[e.Step] = e.State
	case result.RolloutStarted:
		b.rollouts[e.JID] = e.Rollout
	}
	if b.job.IsPlan() {
		b.plan.Add(e)
	}
}

func (b *bus) runData() *value.Map {
	args := value.NewList(b.job.Subject, value.MapOf("orchestration_jid", b.job.JID))
	data := value.MapOf("fun", "runner.state.orchestrate", "jid", b.job.JID, "user", b.job.User, "fun_args", args)
	value.Merge(data, evidence(b.job), false)
	return data
}

func (b *bus) arguments(jid string) *value.List {
	if ro := b.rollouts[jid]; ro != nil && ro.Args != nil {
		return ro.Args
	}
	return value.NewList()
}

func (b *bus) argsEvent(data *value.Map) []busEvent {
	return []busEvent{{"salt/run/" + b.job.JID + "/args", data}}
}

func (b *bus) stepArgs(e result.Event) []busEvent {
	step := b.steps[e.Step]
	if step == nil || e.Rollout.From != "" {
		return nil
	}
	return b.argsEvent(value.MapOf("type", step.Function, "name", step.Name, "tgt", e.Rollout.Target, "args", value.MapOf("arg", b.arguments(e.JID))))
}

func (b *bus) runnerArgs(e result.Event) []busEvent {
	if s := e.State; e.Kind == result.StepStarted && s != nil && s.Module == "salt" && s.Function == "runner" {
		return b.argsEvent(value.MapOf("type", "runner", "name", s.Name))
	}
	return nil
}

func (b *bus) returnData(jid string, ret *result.Return) *value.Map {
	data := value.MapOf("cmd", "_return", "id", ret.Host, "jid", jid, "fun", ret.Function, "fun_args", b.arguments(jid), "user", b.job.User,
		"return", ret.Value(), "retcode", ret.Retcode, "success", ret.Retcode == 0)
	if ret.Shape != result.OfValue {
		data.Set("out", Highstate)
	}
	return data
}

// stateErrors is Salt's _fire_ret_load_specific_fun, which it calls for these two functions only.
func (b *bus) stateErrors(jid string, ret *result.Return) []busEvent {
	if ret.Function != "state.sls" && ret.Function != "state.highstate" {
		return nil
	}
	var events []busEvent
	for i := range ret.States {
		s := &ret.States[i]
		if !s.Failed() {
			continue
		}
		data := s.Value()
		value.Merge(data, value.MapOf("jid", jid, "id", ret.Host, "fun", ret.Function, "user", b.job.User,
			"retcode", ret.Retcode, "success", false, "return", "Error: "+s.Module+"."+s.Function), false)
		events = append(events, busEvent{"salt/job/" + jid + "/sub/" + ret.Host + "/error/" + ret.Function, data})
	}
	return events
}

// ownData is the data of an event that Salt does not have.
func ownData(e result.Event) *value.Map {
	data := value.NewMap()
	set := func(key string, v value.Value) {
		if value.Truth(v) {
			data.Set(key, v)
		}
	}
	set("jid", e.JID)
	set("step", e.Step)
	set("id", e.Host)
	set("text", e.Text)
	set("count", e.Count)
	set("errors", value.Strings(e.Errors))
	set("names", value.Strings(e.Names))
	if j := e.Job; j != nil {
		value.Merge(data, value.MapOf("jid", j.JID, "command", j.Command, "subject", j.Subject, "user", j.User, "test", j.Test, "resumed", j.Resumed), false)
		value.Merge(data, evidence(*j), false)
	}
	if s := e.State; s != nil {
		data.Set("state", s.Key())
		if s.Verdict != "" {
			data.Set("ret", s.Value())
		}
	}
	if ret := e.Return; ret != nil {
		data.Set("status", string(ret.Status))
		set("cause", ret.Cause)
	}
	return data
}
