//go:build unix

package python

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
)

// render returns what Jinja expressions print, all in one run.
func (r rig) render(expressions ...string) []string {
	r.t.Helper()
	r.Write("page.jinja", "{{ "+strings.Join(expressions, " }}\n{{ ")+" }}")
	states := r.Apply("page: {file.managed: [name: " + r.home() + "/page, source: 'salt://page.jinja', template: jinja]}")
	if states["page"].Failed() {
		r.t.Fatal(states)
	}
	return strings.Split(r.Sh("cat ~/page"), "\n")
}

func (r rig) home() string { return r.Sh("echo ~") }

func TestFunctionsGiveTheirValues(t *testing.T) {
	r := onEmbedded(t, "calls")
	cases := [][2]string{
		{`salt.site.echo(1.0, 10**30, 'é\'"$(x)', k={2: (1, None)})`, `[(1.0, 1000000000000000000000000000000, 'é\'"$(x)'), {'k': {2: (1, None)}}]`},
		{`salt.site.echo('$plan:tuple')`, `[('$plan:tuple',), {}]`},
		{`salt.site.values()`, `{'keys': {1: 'a', None: 'b'}, 'set': [1, 3], 'ip': '10.0.0.1', 'bytes': 'text', 'lazy': ['1']}`},
		{`salt.site.facts()`, `['web', 2, 'ann', '', {1: 2, 80: 'web'}, 'web1']`},
		{`salt.site.large(300000)`, "300000"},
		{`salt.linted.facts()`, `['web1', 3, 'web1']`},
		{`[not salt.site.search('a', 'a'), salt.site.search('a', 'b')]`, "[False, None]"},
		{`salt.site.catches()`, "caught"},
		{`salt.site.noisy()`, "real"},
		{`salt.site.shout('a package')`, "A PACKAGE"},
		{`salt.test.echo('a') ~ ' ' ~ salt.test.ping()`, "own a True"},
		{`salt.hashutil.base64_b64encode('a')`, "YQ=="},
		{`'optional.version' in salt`, "False"},
		{`salt.cmd.run('touch ~/installed') ~ ('optional.version' in salt) ~ salt.optional.version()`, "True2"},
	}
	var expressions []string
	for _, c := range cases {
		expressions = append(expressions, c[0])
	}
	for i, got := range r.render(expressions...) {
		expect.Equal(r.t, cases[i][0], got, cases[i][1])
	}
}

func TestFailuresSayWhatAndWhere(t *testing.T) {
	r := onEmbedded(t, "calls")
	cases := map[string]string{
		"module.run: [site.broken: []]":      "ZeroDivisionError: division by zero (ROOT/_modules/site.py:48, from ROOT/_modules/site.py:52)",
		"module.run: [site.exits: []]":       "SystemExit: 3 (ROOT/_modules/site.py:64)",
		"module.run: [site.odd: []]":         "it returned an object of type object, which is not plain data",
		"module.run: [site.shout: []]":       "site.shout needs the argument 'text'",
		"module.run: [needs.anything: []]":   "'salt.utils.cloud' is not in the small salt package that plan provides (ROOT/_modules/needs.py:1)",
		"module.run: [garbled.anything: []]": "(ROOT/_modules/garbled.py:2)",
		"module.run: [optional.version: []]": "'optional' __virtual__ returned False: it is not installed",
		"site.raises: [name: luck]":          "ValueError: no luck (ROOT/_states/site.py:9)",
		"site.returns: [value: true]":        "site.returns returned a bool, and not a dict",
		"site.returns: [value: {name: a}]":   "lacks the keys: result, changes, comment",

		"site.returns: [value: {name: a, result: true, changes: done, comment: ''}]": "the changes that site.returns returned are a str",
	}
	var sls string
	for state := range cases {
		sls += fmt.Sprintf("%q: {%s}\n", state, state)
	}
	states := r.Apply(sls + "afterwards: {module.run: [site.shout: [still]]}")
	for state, comment := range cases {
		expect.Equal(r.t, state, states[state].Result, false)
		expect.Says(r.t, states[state].Comment, strings.ReplaceAll(comment, "ROOT", r.Root))
	}
	expect.Equal(r.t, "a later call", states["afterwards"].Change("site.shout"), "STILL")
	expect.Equal(r.t, "a false result", r.exec(1, "site.verdict"), "{'result': False}")
}

func TestSecretsStayMasked(t *testing.T) {
	r := onEmbedded(t, "calls")
	r.Write("main.sls", "a: {module.run: [site.noisy: []]}\nb: {module.run: [site.leaks: []]}\nc: {module.run: [site.login: [ann, her-own-password]]}\n"+
		"d: {module.run: [site.connect: [api_key: one-among-kwargs]]}")
	printed := r.plan(1, "apply", "web1", "main", "-v", "--secret", "site:token")
	expect.Says(r.t, printed.Stderr, "child", "[WARNING] the token is")
	expect.Says(r.t, printed.Stdout, "refused", "ann cannot log in", "cannot connect with")
	stored, _ := os.ReadFile(r.StateDir + "/jobs/" + r.lastJob() + "/events.jsonl")
	expect.Says(r.t, string(stored), "cannot log in")
	for _, secret := range []string{"s3cret-of-the-site", "her-own-password", "one-among-kwargs"} {
		if all := printed.String() + string(stored); strings.Contains(all, secret) {
			t.Errorf("%s shows in:\n%s", secret, all)
		}
	}
}

func (r rig) lastJob() string {
	jobs, _ := os.ReadDir(r.StateDir + "/jobs")
	return jobs[len(jobs)-1].Name()
}

func TestAStateIsNeverCalledAheadOfTime(t *testing.T) {
	r := onEmbedded(t, "calls")
	r.Write("touch.jinja", "{{ salt['site.touch']() }}")
	sls := strings.ReplaceAll(`
HOME/a: file.absent
once: site.counted
fails: test.fail_without_changes
never: {site.counted: [require: [fails]]}
HOME/b: {file.managed: [source: 'salt://touch.jinja', template: jinja, require: [fails]]}
`, "HOME", r.home())
	r.Apply(sls, "--test")
	once := r.Apply(sls)["once"]
	expect.Equal(r.t, "the calls", r.Sh("echo $(cat ~/calls); test ! -e ~/touched"), "once once")
	expect.Equal(r.t, "a comment that is a list", once.Comment, "from\nonce\nbase")
	warnings, _ := once.All.Get("warnings")
	expect.Equal(r.t, "the warnings", value.Repr(warnings), "['mind']")
}

func TestCallsBackHeedATestRun(t *testing.T) {
	r := onEmbedded(t, "calls")
	sls := "page: {site.page: [name: " + r.home() + "/page, mode: '0600']}"
	expect.Equal(r.t, "the prediction", r.Apply(sls, "--test")["page"].Result, nil)
	r.Sh("test -e ~/page.seen; test ! -e ~/page") // as in Salt, a function runs, and a state does not
	expect.Equal(r.t, "the result", r.Apply(sls)["page"].Result, true)
	expect.Equal(r.t, "the file", r.Sh("cat ~/page"), "HI")

	states := r.Apply(strings.ReplaceAll("a: {site.previews: [name: HOME/a]}\nb: {site.private: [name: HOME/b, umask: '077']}", "HOME", r.home()))
	expect.Equal(r.t, "a preview", states["a"].Result, true)
	expect.Equal(r.t, "the umask", states["b"].Comment, "0o600")
	expect.Says(r.t, r.exec(0, "site.touch", "--test"), "would be executed")
	r.Sh("test ! -e ~/a; test ! -e ~/touched")
}

func TestTheFunctionsThatHeedATestRunInSaltDoSoHere(t *testing.T) {
	r := onEmbedded(t, "calls")
	r.Sh("echo old >~/list")
	sls := "a: {site.edits: [name: " + r.home() + "/list]}"
	expect.Says(r.t, r.Apply(sls, "--test")["a"].Comment, "+new", "None")
	expect.Equal(r.t, "after the test run", r.Sh("test ! -e ~/list.pipe && cat ~/list"), "old")
	expect.Says(r.t, r.Apply(sls)["a"].Comment, "+new", "True")
	expect.Equal(r.t, "after the run", r.Sh("test -p ~/list.pipe && cat ~/list"), "new\nold")
}

func TestAStateGetsTheArgumentsThatSaltGivesIt(t *testing.T) {
	r := onEmbedded(t, "calls")
	states := r.Apply("include: [script]\na: {site.takes: [local: /srv, aggregate: sum, roster: flat, require: [ID]]}")
	expect.Equal(r.t, "the arguments", value.Repr(states["a"].Changes), "{'aggregate': 'sum', 'roster': 'flat', 'local': '/srv'}")

	r.Write("wraps.sls", strings.ReplaceAll("HOME/a: {site.page: [upstart: x]}\nHOME/b: {site.single: [sysvinit: x, contents: b]}", "HOME", r.home()))
	expect.Says(r.t, r.plan(0, "apply", "web1", "wraps").Stderr, "site.page passes 'upstart' on to file.managed", "site.single passes 'sysvinit' on")
	expect.Equal(r.t, "the files", r.Sh("cat ~/a ~/b"), "HI\nb")
	expect.Says(r.t, r.Apply("a: site.misspells")["a"].Comment, "cmd.run has no argument 'unles'")
}

func TestPythonBetweenGroupedStates(t *testing.T) {
	r := onEmbedded(t, "calls")
	r.Write("touch.jinja", "{{ salt['site.touch']() }}")
	// Each of the three changes what the state after it has been told ahead of time.
	sls := strings.ReplaceAll(`
a: {file.managed: [name: HOME/a, contents: a]}
b: {file.managed: [name: HOME/b, contents: b]}
state: {site.counted: [unless: test -e HOME/calls]}
after the state: {file.managed: [name: HOME/calls, contents: later]}
c: {file.managed: [name: HOME/c, source: 'salt://touch.jinja', template: jinja]}
after the template: {file.absent: [name: HOME/touched]}
d: {file.managed: [name: HOME/d, contents: d, onlyif: [fun: site.touch]]}
after the guard: {file.absent: [name: HOME/touched]}
page: {site.page: [name: HOME/a]}
after the call back: {file.managed: [name: HOME/a, contents: a]}
`, "HOME", r.home())
	states := r.Apply(sls)
	expect.Equal(r.t, "failed states", states.Failed(), "[]")
	expect.Says(r.t, value.Str(states["after the state"].Change("diff")), "-state\n+later")
	expect.Equal(r.t, "after the template", states["after the template"].Change("removed"), r.home()+"/touched")
	expect.Equal(r.t, "after the guard", states["after the guard"].Change("removed"), r.home()+"/touched")
	expect.Says(r.t, value.Str(states["after the call back"].Change("diff")), "-HI\n+a")
}

func TestSaltutilTellsWhatIsInUse(t *testing.T) {
	r := onEmbedded(t, "controller")
	r.Write("_returners/mail.py", "")
	expect.Equal(r.t, "list_extmods", r.exec(0, "saltutil.list_extmods"), "{'modules': ['here'], 'states': ['here'], 'grains': ['place'], 'runners': ['notes', 'release'], 'pillar': ['cmdb']}")
	expect.Equal(r.t, "sync_modules", r.exec(0, "saltutil.sync_modules"), "['modules.here']")
	expect.Says(r.t, r.plan(0, "exec", "web1", "saltutil.sync_all").Stderr, "the code in _returners is not supported")
}

func TestGrains(t *testing.T) {
	r := onEmbedded(t, "controller")
	r.Write("top.sls", "base: {'G@rack:r1': [near]}")
	r.Write("near.sls", "{{ grains.rack }}-{{ grains.kernel }}-{{ grains.label }}: test.nop")
	printed := r.plan(0, "apply", "G@rack:r1", "--out", "json")
	expect.Equal(r.t, "the state", r.Returns(printed).States("web1")["r1-Own-web1.r1"].Result, true)
	expect.Says(r.t, printed.Stderr, "the grains of place.fails are left out: KeyError: 'absent'", "_grains/place.py:")
}

func TestTheControllerRunsPythonOnlyWithLeave(t *testing.T) {
	r := onEmbedded(t, "controller")
	expect.Says(r.t, r.plan(0, "exec", "web1", "pillar.items").Stderr, "the modules of _pillar are not run")
	expect.Equal(r.t, "without a list", r.exec(0, "pillar.get", "cmdb", "--allow-local"), "{'id': 'web1', 'table': 'hosts', 'seen': []}")

	r.Write("pillar/top.sls", "base: {'*': [calls, script]}")
	expect.Says(r.t, r.exec(1, "pillar.items"), "here.count is Python that would run on the controller; pass --allow-local")
	expect.Equal(r.t, "pillar", r.exec(0, "pillar.item", "counts", "ports", "cmdb", "--allow-local"),
		"{'counts': ['web1 1', 'web1 2'], 'ports': {'80': 'web1'}, 'cmdb': {'id': 'web1', 'table': 'racks', 'seen': ['counts', 'ext_pillar', 'ports']}}")

	r.Write("pillar/top.sls", "")
	for plan, want := range map[string]string{
		"step: {salt.runner: [name: release.tag, version: 2]}": "{'return': ['v2', ['web1'], 'plan_master 1']}",
		"step: {test.nop: [onlyif: [fun: here.count]]}":        "{}",
		"step: {module.run: [here.count: []]}":                 "{'here.count': 'plan_master 1'}",
		"step: here.noted":                                     "{'noted': 'step'}",
		"#!py\ndef run():\n    return {'step': 'here.noted'}":  "{'noted': 'step'}",
	} {
		file := r.Write("site.sls", plan)
		refused := r.plan(1, "run", file)
		expect.Says(r.t, refused.Stdout+refused.Stderr, "--allow-local")
		expect.Equal(r.t, plan, value.Repr(r.Steps(r.plan(0, "run", file, "--allow-local", "--out", "json"))["step"].Changes), want)
	}
}

func BenchmarkATemplateWith200Calls(b *testing.B) {
	r := onEmbedded(b, "calls")
	r.Write("main.sls", "{% for i in range(200) %}\nport-{{ salt['site.port'](i) }}: test.nop\n{% endfor %}")
	for b.Loop() {
		expect.Says(r.t, r.plan(0, "exec", "web1", "state.show_sls", "main").Stdout, "port-279")
	}
}

func TestTheStateOfTheManual(t *testing.T) {
	r := onEmbedded(t, "calls")
	page, err := os.ReadFile("../../../docs/guides/extending.md")
	if err != nil {
		t.Fatal(err)
	}
	block := func(language string) string {
		_, text, _ := strings.Cut(string(page), "```"+language+"\n")
		text, _, _ = strings.Cut(text, "```")
		return text
	}
	r.Write("_states/note.py", block("python"))
	r.Lifecycle(t, plantest.Lifecycle{SLS: block("yaml"), Verify: "grep -x 'written on web1' ~/note"})
}
