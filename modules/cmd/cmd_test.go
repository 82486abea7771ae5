package cmd_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

const (
	addUser    = `useradd -m -s /usr/sbin/nologin -G adm app; printf 'echo noise; echo noise >&2; export FROM_PROFILE=yes\n' >>/home/app/.profile`
	useBusyBox = `ln -sf busybox /bin/sh; for name in cat chmod env id mktemp rm sleep setsid; do ln -s /bin/busybox /usr/local/bin/$name; done`
)

func TestShells(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*plantest.Project){
		"dash as root":         func(*plantest.Project) {},
		"BusyBox through sudo": func(p *plantest.Project) { p.AsSudo().Sh(useBusyBox) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := plantest.New(t, testenv.System(t, testenv.Options{}))
			p.Sh(addUser)
			prepare(p)
			for name, test := range map[string]func(*testing.T, *plantest.Project){
				"results": testResults, "scripts": testScripts, "stateful": testStateful, "guards and watches": testGuards,
				"processes": testProcesses, "functions": testFunctions, "data": testDataStaysData,
			} {
				t.Run(name, func(t *testing.T) { test(t, p.With(t)) })
			}
		})
	}
}

// A row is a state, and what it must give: "RETCODE|STDOUT|STDERR", or a part of the comment of one that did not start.
type row struct{ state, want string }

func summary(state plantest.State) string {
	if !state.Changed() {
		return state.Comment
	}
	var fields []string
	for _, key := range []string{"retcode", "stdout", "stderr"} {
		field, _ := state.Changes.Get(key)
		fields = append(fields, value.Str(field))
	}
	return strings.Join(fields, "|")
}

func check(t *testing.T, p *plantest.Project, function string, rows []row) {
	t.Helper()
	id := func(i int) string { return "s" + value.Str(i) }
	var sls strings.Builder
	for i, r := range rows {
		sls.WriteString(id(i) + ": {" + function + ": [" + r.state + "]}\n")
	}
	states := p.Apply(sls.String())
	for i, r := range rows {
		state := states[id(i)]
		succeeds := strings.HasPrefix(r.want, "0|") || strings.HasPrefix(r.want, "None|")
		if got := summary(state); (got != r.want && (state.Changed() || !strings.Contains(got, r.want))) || state.Failed() == succeeds {
			t.Errorf("%s\ngot %v\nwant %q", r.state, state, r.want)
		}
	}
}

func testResults(t *testing.T, p *plantest.Project) {
	check(t, p, "cmd.run", []row{
		{`name: 'echo out; echo err >&2; exit 3'`, "3|out|err"},
		{`name: exit 255`, "255||"},
		{`name: kill -9 $$`, "137||"},
		{`name: exit 4, success_retcodes: [4]`, "0||"},
		{`name: 'echo fine; exit 1', success_stdout: [fin]`, "0|fine|"},
		{`name: cat`, "0||"},
		{`name: "cat\necho after", stdin: 'a\nb'`, "0|a\nbafter|"},
		{`name: cat, stdin: 'a\nb', stdin_raw_newlines: true, runas: app`, `0|a\nb|`},
		{`name: "cat <<END\n$((1+1))\nEND"`, "0|2|"},
		{`name: 'echo a # remark'`, "0|a|"},
		{`name: 'printf "a\377"'`, "0|a\uFFFD|"},
		{`name: 'echo a; echo b >/dev/stdout; echo c >&2; echo d >/dev/stderr; echo e; exit 2'`, "2|a\nb\ne|c\nd"},
		{`name: 'echo a; echo b >/dev/stderr', runas: app`, "0|a|b"},
		{`name: umask, umask: 027`, "0|0027|"},
		{`name: pwd`, "0|/root|"},
		{`name: pwd, cwd: /etc`, "0|/etc|"},
		{`name: pwd, cwd: /nosuch`, `Desired working directory "/nosuch" is not available`},
		{`name: pwd, cwd: /root, runas: app`, `Desired working directory "/root" is not available`},
		{`name: 'echo "$A $B $LC_ALL"', env: [A: $HOME, B: 1.10]`, "0|$HOME 1.10 C|"},
		{`name: 'echo "${USER-none} $A"', clean_env: true, env: {A: a}`, "0|none a|"},
		{`name: 'echo ${PATH%%:*}', prepend_path: /opt/bin`, "0|/opt/bin|"},
		{`name: 'echo "$(id -un) $(id -Gn) $PWD $FROM_PROFILE"', runas: app`, "0|app app adm /home/app yes|"},
		{`name: id -gn, runas: app, group: staff`, "0|staff|"},
		{`name: exit 7, runas: app`, "7||"},
		{`name: id, runas: nosuch`, "User 'nosuch' is not available"},
		{`name: id, group: nosuch`, "Group 'nosuch' is not available"},
		{`name: 'a=(x y); echo ${a[1]}', shell: /bin/bash, runas: app`, "0|y|"},
		{`name: 'set a = (x y); echo $a[2]', shell: /bin/tcsh`, "0|y|"},
		{`name: id, shell: /bin/nosuch`, "The shell /bin/nosuch is not available"},
		{`name: 'echo secret; exit 1', hide_output: true`, "1||"},
		{`name: ': ` + strings.Repeat("x", 300_000) + `; echo long', runas: app`, "0|long|"},
	})
}

func testScripts(t *testing.T, p *plantest.Project) {
	p.Write("args.sh", "#!/bin/bash -e\nprintf '<%s>' \"$(id -un)\" \"$@\"; false; echo unreached\n")
	p.Write("bare.sh", "cat; echo {{ word }}\n")
	p.Write("streams.sh", "echo a >&2; echo b >/dev/stderr\n")
	p.Sh(`echo 'echo on the host' >/srv/local.sh; mkdir /mnt/noexec; mount -t tmpfs -o noexec,mode=1777 none /mnt/noexec`)
	check(t, p, "cmd.script", []row{
		{`name: "salt://args.sh 'a b' c", runas: app`, "1|<app><a b><c>|"},
		{`source: 'salt://args.sh', args: [$HOME], env: {TMPDIR: /mnt/noexec}`, "1|<root><$HOME>|"},
		{`source: ['salt://nosuch', 'salt://bare.sh'], template: jinja, defaults: {word: a}, context: {word: b}, stdin: in`, "0|inb|"},
		{`name: 'salt://streams.sh'`, "0||a\nb"},
		{`name: /srv/local.sh`, "0|on the host|"},
		{`name: 'salt://nosuch'`, "1||"},
	})
	if left := p.Sh("find /mnt/noexec /tmp /var/tmp -name 'tmp.*' -o -name '.plan-*'"); left != "" {
		t.Errorf("left on the host: %s", left)
	}
}

func testStateful(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: `
line:
  cmd.run:
    - name: test -e /srv/line || { touch /srv/line; echo working; echo "changed=yes comment='made it' file=line"; }
    - stateful: [test_name: test -e /srv/line || echo changed=yes]
`,
		Verify: "test -e /srv/line", Drift: "rm /srv/line",
	})
	made := passes.Applied["line"]
	if file, _ := made.Changes.Get("file"); made.Comment != "made it" || file != "line" || summary(made) != "0|working|" {
		t.Errorf("got %v", made)
	}
	check(t, p, "cmd.run", []row{{`name: "echo '{\"changed\": true}'", stateful: true`, "0||"}})
	if state := p.Apply("echo words: {cmd.run: [stateful: true]}")["echo words"]; !state.Failed() || !strings.Contains(state.Comment, "Failed parsing script output") {
		t.Errorf("got %v", state)
	}
}

func testGuards(t *testing.T, p *plantest.Project) {
	p.Write("note.sh", "echo script >>/srv/notes")
	p.Write("made.sh", "touch made")
	p.CheckUndo(plantest.Lifecycle{
		SLS: `
/srv/own: {file.directory: [user: ops]}
salt://made.sh: {cmd.script: [runas: ops, cwd: /srv/own, env: {FILE: made}, undo: 'test "$(id -un)" = ops && rm "$FILE"']}`,
		Verify: "test -e /srv/own/made",
		Undoes: "cmd.script",
	})
	p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "cmd.run cmd.wait cmd.wait_script",
		SLS: `
first: {cmd.run: [name: 'echo run >/srv/notes', creates: /srv/notes, undo: 'test "$(cat /srv/notes)" = run && rm /srv/notes']}
second: {cmd.wait: [name: 'echo wait >>/srv/notes', watch: [first], undo: 'sed -i /wait/d /srv/notes']}
third: {cmd.wait_script: [name: 'salt://note.sh', watch: [second], undo: 'sed -i /script/d /srv/notes']}
never: {cmd.wait: [name: 'echo never >>/srv/notes']}
`,
		Verify: `[ "$(xargs </srv/notes)" = 'run wait script' ]`, Drift: "rm /srv/notes",
	})
}

func testProcesses(t *testing.T, p *plantest.Project) {
	check(t, p, "cmd.run", []row{
		{`name: 'sleep 9001 & echo held'`, "0|held|"},
		{`name: 'sleep 9002 & echo held', runas: app, timeout: 3600`, "0|held|"},
		{`name: 'sleep 9003 & echo held >/dev/stdout'`, "0|held|"},
		{`name: 'cat >/srv/input; sleep 9004', bg: true, stdin: given`, "None||"},
		{`name: 'sleep 8001 & sleep 8002', timeout: 1`, "1|sleep 8001 & sleep 8002 : Timed out after 1 seconds|"},
		{`name: sleep 8003, timeout: 1, runas: app, ignore_timeout: true`, "0|sleep 8003 : Timed out after 1 seconds|"},
	})
	const want = "given 9001 9002 9003 9004"
	got := ""
	for deadline := time.Now().Add(time.Minute); got != want && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		got = p.Sh(`echo $(cat /srv/input) $(ps -eo args | sed -n 's/^sleep \([89]00.\)$/\1/p' | sort)`)
	}
	if got != want {
		t.Errorf("the input and the sleepers are %q, want %q", got, want)
	}
}

func testFunctions(t *testing.T, p *plantest.Project) {
	const noisy = "echo out; echo err >&2; exit 3"
	p.Write("seven.sh", "exit $1")
	for _, step := range []struct {
		call   []string
		want   string
		status int
	}{
		{[]string{"cmd.run", noisy}, `'out\nerr'`, 1},
		{[]string{"cmd.run_stdout", noisy, "ignore_retcode=true"}, "'out'", 0},
		{[]string{"cmd.run_stderr", noisy}, "'err'", 1},
		{[]string{"cmd.retcode", "exit 255"}, "255", 1},
		{[]string{"cmd.run", `echo $HOME "a  b" | cat`, "python_shell=false"}, "'$HOME a  b | cat'", 0},
		{[]string{"cmd.run", "echo {{ 1 + 1 }}", "template=jinja"}, "'2'", 0},
		{[]string{"cmd.script_retcode", "salt://seven.sh", "7"}, "7", 1},
		{[]string{"cmd.which_bin", "[nosuch, tcsh]"}, "'/usr/bin/tcsh'", 0},
		{[]string{"cmd.has_exec", "cd"}, "False", 0},
	} {
		if got, status := p.Exec(step.call[0], step.call[1:]...); value.Repr(got) != step.want || status != step.status {
			t.Errorf("%+v: got %s and status %d", step, value.Repr(got), status)
		}
	}
}

func TestOnlyRootChangesUser(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, testenv.System(t, testenv.Options{}))
	p.Roster = p.Write("roster", "web1: {host: 127.0.0.1, port: "+value.Str(p.Host.Port)+", user: ops}")
	check(t, p, "cmd.run", []row{
		{`name: id -un, runas: ops`, "0|ops|"},
		{`name: id -un, runas: root`, "set 'sudo: true' for this host"},
	})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	p := plantest.New(t, nil)
	for arguments, want := range map[string]string{
		"umask: 9":                      "Invalid umask",
		"env: {'A B': c}":               "cannot name an environment variable",
		"template: mako":                "use jinja",
		"bg: true, expect_reboot: true": "exclude each other",
		"success_retcodes: [x]":         "success_retcodes",
	} {
		if result := p.Plan("check", p.Write("bad.sls", "id: {cmd.run: ["+arguments+"]}")); result.Status == 0 || !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("%s: want %q: %v", arguments, want, result)
		}
	}
}
