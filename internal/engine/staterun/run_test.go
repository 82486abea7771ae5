package staterun_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/carry"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// apply runs main.sls on web1, in the next process.
func apply(t *testing.T, r *enginetest.Rig, earlier *carry.Set) (result.Return, *session.Session, *carry.Set) {
	t.Helper()
	f := r.Frame()
	declared, err := f.Job().Registry.Function("state.sls")
	if err != nil {
		t.Fatal(err)
	}
	request, err := staterun.RequestOf(declared, modules.Args{Positional: value.NewList("main")})
	if err != nil {
		t.Fatal(err)
	}
	ret, inner := request.Run(t.Context(), f, staterun.Options{Outermost: true, Earlier: earlier})
	f.Session.Tape.Save()
	return ret, f.Session, earlier.With(carry.Try{States: ret.States, Inner: inner})
}

func TestNoPrefixOfTheRecordRunsACommandTwice(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `
first: {cmd.run: [name: echo first >>$DIR/log, onlyif: echo guard >>$DIR/log]}
flaky: {cmd.run: [name: 'echo flaky >>$DIR/log; false', retry: {attempts: 2, interval: 0}]}
last: {cmd.run: [name: echo last >>$DIR/log, onchanges: [first]]}`)
	apply(t, r, nil)
	all := strings.Fields(r.Words("log"))
	enginetest.Equal(t, "the whole run", all, "[guard first flaky flaky last]")
	lines, sent := r.Lines, 0
	for cut, line := range lines {
		if bytes.Contains(line, []byte(`"sent"`)) {
			sent++
		}
		r.Write("log", "")
		r.Lines = slices.Clone(lines[:cut+1])
		apply(t, r, nil)
		// A command that was sent cannot be attached here, so what depends on it may be left out.
		if ran := strings.Fields(r.Words("log")); len(ran) > len(all)-sent {
			t.Errorf("after line %d, when %d commands had been sent, these ran: %v", cut+1, sent, ran)
		}
	}
}

func TestEarlierChangesFireEachKindOfReactorOnce(t *testing.T) {
	const states = `
conf: {file.managed: [name: $DIR/conf, contents: new]}
gate: {cmd.run: [name: test -e $DIR/open, failhard: true]}
early: {cmd.wait: [name: echo early >>$DIR/log, watch: [conf], require_in: [gate]]}
changes: {cmd.run: [name: echo onchanges >>$DIR/log, onchanges: [conf]]}
watcher: {cmd.wait: [name: echo watch >>$DIR/log, watch: [conf]]}
listener: {cmd.wait: [name: 'test -e $DIR/open && echo listen >>$DIR/log', listen: [conf]]}`
	for _, main := range []string{"include: [work]", "inside: {module.run: [state.apply: [mods: work]]}"} {
		r := enginetest.New(t)
		r.Write("main.sls", main)
		r.Write("work.sls", states)
		var earlier *carry.Set
		for _, want := range []string{"early", "early onchanges watch listen", "early onchanges watch listen"} {
			r.Lines = nil // it starts over
			_, _, earlier = apply(t, r, earlier)
			enginetest.Equal(t, main, r.Words("log"), want)
			r.Write("open", "")
		}
	}
}

func TestStatesThatDidNotRunAreNamed(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `
check: test.fail_without_changes
undrain: {test.nop: [require: [check]]}
idle: {test.nop: [onchanges: [other]]}
other: test.nop
stop: {test.fail_without_changes: [failhard: true]}
rest: test.nop`)
	apply(t, r, nil)
	last := r.Events[len(r.Events)-1]
	enginetest.Equal(t, "the last event", []any{last.Kind, last.Names}, "[not_run [undrain (test.nop) rest (test.nop)]]")
}

func TestARunWhoseStatesDoNotFitItsRecordStops(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `a: {cmd.run: [name: echo old >>$DIR/log]}`)
	apply(t, r, nil)
	// As in version 1, which kept no text of a file without Jinja.
	r.Lines = slices.DeleteFunc(r.Lines, func(line []byte) bool { return bytes.Contains(line, []byte(`/snapshot"`)) })
	r.Write("main.sls", `a: {cmd.run: [name: echo new >>$DIR/log]}`)
	_, s, _ := apply(t, r, nil)
	enginetest.Equal(t, "the ending and the log", []any{s.Fate().Verdict(true).Ending, r.Words("log")}, "[departed old]")

	r.Write("main.sls", `a: {cmd.run: [name: echo old >>$DIR/log]}`)
	ret, _, _ := apply(t, r, nil)
	enginetest.Equal(t, "with the file restored", []any{ret.Status, r.Words("log")}, "[succeeded old]")
}

func TestRequisitesOnGlobsCostNoMoreThanTheirStates(t *testing.T) {
	const states = `
text: {file.accumulated: [filename: $DIR/conf, text: one, require_in: [conf]]}
conf: {file.managed: [name: $DIR/conf, contents: "x", template: jinja]}
{% for i in range(size) %}
old{{ i }}: test.nop
new{{ i }}: {test.nop: [require: [old*, conf]]}
{% endfor %}`
	bytesFor := func(size int) uint64 {
		r := enginetest.New(t)
		r.Write("main.sls", fmt.Sprint("{% set size = ", size, " %}", states))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		ret, _, _ := apply(t, r, nil)
		runtime.ReadMemStats(&after)
		enginetest.Equal(t, "the run", []any{ret.Status, len(ret.States)}, []any{result.Succeeded, 2*size + 2})
		return after.TotalAlloc - before.TotalAlloc
	}
	bytesFor(1) // what is set up once
	if few, many := bytesFor(100), bytesFor(1000); many > 12*few {
		t.Errorf("%d bytes for 100 states, and %d for 1,000", few, many)
	}
}
