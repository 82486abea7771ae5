package staterun_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/enginetest"
)

func TestSlotsAreFilledOnceAndOnlyWhenTheirStateRuns(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `
token: {file.managed: [name: $DIR/token, contents: abc]}
broken: test.fail_without_changes
blocked: {file.managed: [name: $DIR/x, contents: "__slot__:salt:cmd.run('echo blocked >>$DIR/log')", require: [broken]]}
skipped: {file.managed: [name: $DIR/x, contents: "__slot__:salt:cmd.run('echo skipped >>$DIR/log')", creates: $DIR/token]}
copy:
  file.managed:
    - name: __slot__:salt:cmd.run_all('echo filled >>$DIR/log; echo $DIR').stdout ~ /copy
    - contents: [first, "__slot__:salt:file.read($DIR/token)"]
watcher:
  cmd.wait:
    - name: echo $A $B >>$DIR/log
    - env: [{A: "__slot__:salt:test.echo(in-a-list)"}, {B: plain}]
    - watch: [copy]
    - onlyif: [{fun: file.file_exists, args: ["__slot__:salt:test.echo($DIR) ~ /copy"]}]
`)
	ret, _, _ := apply(t, r, nil)
	enginetest.Equal(t, "log", r.Words("log"), "filled in-a-list plain")
	enginetest.Equal(t, "copy", r.Words("copy"), "first abc")
	name, _ := ret.States[4].Value().Get("name")
	enginetest.Equal(t, "name", name, r.Dir+"/copy")
}

func TestAResumeHasTheSlotsValues(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `secret: {file.managed: [name: $DIR/file, contents: "__slot__:salt:random.get_str(30, punctuation=false)"]}`)
	apply(t, r, nil)
	first := r.Words("file")
	filled := slices.IndexFunc(r.Lines, func(line []byte) bool { return bytes.Contains(line, []byte("slots#1")) })
	if len(first) != 30 || filled < 0 {
		t.Fatalf("the file has %q, and the record %s", first, r.Lines)
	}
	r.Write("file", "")
	r.Lines = r.Lines[:filled+1]
	apply(t, r, nil)
	enginetest.Equal(t, "after the resume", r.Words("file"), first)
}

func TestASlotThatCannotBeFilledRefusesTheRun(t *testing.T) {
	for argument, want := range map[string]string{
		`name: "__slot__:salt:test.ehco(x)"`:             "Did you mean 'test.echo'",
		`name: "__slot__:python:test.echo(x)"`:           "a slot looks like",
		`name: "__slot__:salt:test.echo(txt=x)"`:         "txt",
		`name: x, creates: "__slot__:salt:test.echo(x)"`: "'creates' takes no slot",
		`name: x, unless: "__slot__:salt:test.echo(x)"`:  "only as the arguments",
	} {
		r := enginetest.New(t)
		r.Write("main.sls", "a: {cmd.run: ["+argument+"]}")
		if ret, _, _ := apply(t, r, nil); !strings.Contains(strings.Join(ret.Errors, "\n"), want) {
			t.Errorf("%s: %+v", argument, ret)
		}
	}
}

func TestOnfailStop(t *testing.T) {
	const mends = "mends: {test.nop: [onfail: [broken], onfail_stop: false]}\n"
	for states, want := range map[string]int{
		mends:                                            0,
		"stops: {test.nop: [onfail: [broken]]}":          2,
		mends + "other: test.fail_with_changes":          2,
		mends + "needs: {test.nop: [require: [broken]]}": 2,
		mends + "fails: {test.fail_with_changes: [onfail: [broken], onfail_stop: false]}":  2,
		"ok: test.nop\nidle: {test.nop: [onfail_all: [broken, ok], onfail_stop: false]}\n": 2,
	} {
		r := enginetest.New(t)
		r.Write("main.sls", "broken: test.fail_without_changes\n"+states)
		ret, _, _ := apply(t, r, nil)
		enginetest.Equal(t, states, []any{ret.Retcode, ret.States[0].Failed()}, []any{want, true})
	}
}

func TestUmaskOnAnyState(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `
$DIR/file: {file.managed: [contents: x, umask: 077]}
$DIR/folder: {file.directory: [umask: '027', runas: nobody]}
called: {module.run: [cmd.run: [cmd: umask >$DIR/log], umask: 26]}
modes: {cmd.run: [name: stat -c %a $DIR/file $DIR/folder >>$DIR/log]}`)
	apply(t, r, nil)
	enginetest.Equal(t, "modes", r.Words("log"), "0026 600 750")
}

func TestALoopGoesOnWhereItWas(t *testing.T) {
	r := enginetest.New(t)
	r.Write("main.sls", `loop: {loop.until_no_eval: [name: cmd.run, args: ['echo x >>$DIR/log; wc -l <$DIR/log'], expected: '3', period: 0]}`)
	apply(t, r, nil)
	waited := slices.IndexFunc(r.Lines, func(line []byte) bool { return bytes.Contains(line, []byte("wait#3")) })
	r.Lines = r.Lines[:waited+1]
	r.Write("log", "x\nx\n")
	ret, _, _ := apply(t, r, nil)
	enginetest.Equal(t, "after the resume", ret.States[0].Comment+": "+r.Words("log"), "Call provided the expected results in 3 attempts: x x x")
}
