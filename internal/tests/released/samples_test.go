//go:build unix

package released

// A sample says how a job is left half done, and how it must end.
type sample struct {
	name  string
	setup string // runs on each host after baseSetup
	login login

	// These are for recording. Plan is killed once a command on web1 is at the gate.
	files     map[string]string
	command   []string
	killAfter string // text that must also be in the journal by then
	reboots   bool   // web1 reboots once the gate opens
	fails     bool   // the job is not killed: it fails, as the gate is shut

	moments []moment
	// detached starts again what was at the gate, if that was not a job of plan's.
	detached string
	want     outcome
	// choices are the flags that a plain resume must ask for, and how each ends. Then want has only the traces so far.
	choices map[string]outcome
}

type login int

const (
	asRoot login = iota
	withSudo
	withoutSudo
)

// A moment says what has become of the command at the gate when the job is resumed.
type moment string

const (
	ended    moment = "ended"
	running  moment = "running"
	cutShort moment = "cut_short" // it was not a durable job, and died with its shell
)

// An outcome covers both runs: the release's, and the resumed one.
type outcome struct {
	status         int
	traces         []string // of web1, and of web2 if the sample uses it
	results        string   // see summary
	inspect, found string   // a script for web1, and its output
}

const (
	// rebootAtGate returns at once, as a real reboot command does.
	rebootAtGate = `setsid -f sh -c "gate; systemctl reboot" </dev/null >/dev/null 2>&1`

	rebootStates = `
kernel: {pkg.installed: [name: demo-kernel, version: '2.0']}
reboot: {system.rebooted: [if_required: true]}
after: {cmd.run: [name: trace after, onchanges: [reboot]]}`
	rebootResults = `
web1/kernel: True {'demo-kernel': {'old': '1.0', 'new': '2.0'}}
web1/reboot: True {'rebooted': True}
web1/after: True {'retcode': 0}`

	// The rollback did run, though the step that it handled has now succeeded.
	rolledBackResults = `
deploy: True
deploy/web1: ''
deploy/web2: ''
rollback: True
rollback/web1: ''
rollback/web2: ''`

	// aptSetup traces apt, and makes the gate of demo-slow's sleep.
	aptSetup = `
echo 'APT::Update::Pre-Invoke {"/usr/local/bin/trace refresh";}; DPkg::Pre-Invoke {"/usr/local/bin/trace install";};' >/etc/apt/apt.conf.d/trace
echo 4242 >/etc/demo-slow-seconds
program /usr/sbin/sleep '[ "$1" != 4242 ] || exec /usr/local/bin/gate; exec /bin/sleep "$@"'`
	inspectPackages = "cat /var/log/demo-slow | xargs; dpkg --audit; " + listPackages + " | xargs"
)

var (
	applyWork = []string{"apply", "web1", "work"}
	runSite   = []string{"run", "site"}
)

var twoPackagesOneRefresh = outcome{
	traces:  []string{"refresh install install after"},
	inspect: inspectPackages, found: "start end\ndemo-conf_2.0 demo-kernel_1.0 demo-lib_1.0 demo-slow_1.0",
	results: `
web1/demo-conf: True {'demo-conf': {'old': '', 'new': '2.0'}}
web1/demo-slow: True {'demo-slow': {'old': '', 'new': '1.0'}}
web1/after: True {'retcode': 0}`,
}

var samples = []sample{
	{
		name:    "reboot_command",
		setup:   `program /usr/local/sbin/reboot 'trace reboot; gate; exec systemctl reboot'`,
		files:   map[string]string{"work.sls": rebootStates},
		command: applyWork, reboots: true,
		moments: []moment{ended, running},
		want:    outcome{traces: []string{"reboot boot after"}, results: rebootResults},
	},
	{
		name:    "reboot_awaited",
		setup:   `program /usr/local/sbin/reboot 'trace reboot; ` + rebootAtGate + `'`,
		files:   map[string]string{"work.sls": rebootStates},
		command: applyWork, reboots: true, killAfter: `"kind":"rebooting"`,
		moments: []moment{ended, running}, detached: rebootAtGate,
		want: outcome{traces: []string{"reboot boot after"}, results: rebootResults},
	},
	{
		name:  "apt",
		setup: aptSetup,
		files: map[string]string{"work.sls": `
demo-slow: pkg.installed
after: {cmd.run: [name: trace after, onchanges: [demo-slow]]}`},
		command: applyWork,
		moments: []moment{ended, running},
		want: outcome{
			traces:  []string{"refresh install after"},
			inspect: inspectPackages, found: "start end\ndemo-kernel_1.0 demo-lib_1.0 demo-slow_1.0",
			results: `
web1/demo-slow: True {'demo-slow': {'old': '', 'new': '1.0'}}
web1/after: True {'retcode': 0}`,
		},
	},
	{
		name:  "apt_after_refresh",
		setup: aptSetup,
		files: map[string]string{"work.sls": `
demo-conf: pkg.installed
demo-slow: {pkg.installed: [require: [demo-conf]]}
after: {cmd.run: [name: trace after, onchanges: [demo-slow]]}`},
		command: applyWork,
		moments: []moment{ended, running},
		want:    twoPackagesOneRefresh,
	},
	{
		// Unlike pkg.installed, pkg.latest refreshes the indexes in an action of its own, ahead of its probe.
		name:  "apt_latest_after_refresh",
		setup: aptSetup,
		files: map[string]string{"work.sls": `
demo-conf: pkg.latest
demo-slow: {pkg.latest: [require: [demo-conf]]}
after: {cmd.run: [name: trace after, onchanges: [demo-slow]]}`},
		command: applyWork,
		moments: []moment{ended, running},
		want:    twoPackagesOneRefresh,
	},
	{
		name: "file_writes",
		setup: `
mkdir /etc/app; for name in a b c; do echo old >/etc/app/$name; done
program /usr/local/bin/mv 'for last; do :; done; case $last in b | */b) gate ;; esac; exec /bin/mv "$@"'
printf '[Service]\nExecStart=/bin/sleep infinity\nExecReload=/usr/local/bin/trace reload\n' >/etc/systemd/system/app.service
systemctl start app`,
		files: map[string]string{
			"pillar/top.sls": "base: {'*': [app]}",
			"pillar/app.sls": "greeting: from-pillar",
			"b.j2":           "new on {{ grains.id }}",
			"work.sls": `
a: {file.managed: [name: /etc/app/a, contents: {{ pillar.greeting }}]}
b: {file.managed: [name: /etc/app/b, source: 'salt://b.j2', template: jinja]}
c: {file.managed: [name: /etc/app/c, contents: new]}
app: {service.running: [reload: true, watch: [a]]}
watches_b: {cmd.wait: [name: trace watches_b, watch: [b]]}
after: {cmd.run: [name: trace after, onchanges: [a, b, c]]}`,
		},
		command: applyWork,
		moments: []moment{ended, cutShort},
		want: outcome{
			traces:  []string{"reload watches_b after"},
			inspect: "cd /etc/app; grep '' $(ls -A)", found: "a:from-pillar\nb:new on web1\nc:new",
			results: `
web1/a: True {'diff': '--- \n+++ \n@@ -1 +1 @@\n-old\n+from-pillar\n'}
web1/b: True {'diff': '--- \n+++ \n@@ -1 +1 @@\n-old\n+new on web1\n'}
web1/c: True {'diff': '--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n'}
web1/app: True {'app': True}
web1/watches_b: True {'retcode': 0}
web1/after: True {'retcode': 0}`,
		},
	},
	{
		name:  "guard",
		login: withSudo,
		files: map[string]string{"work.sls": `
first: {cmd.run: [name: trace first]}
guarded: {cmd.run: [name: trace guarded, onlyif: trace onlyif, unless: trace unless; gate; false]}
after: {cmd.run: [name: trace after, onchanges: [guarded]]}`},
		command: applyWork,
		moments: []moment{ended, running},
		want: outcome{traces: []string{"first onlyif unless guarded after"}, results: `
web1/first: True {'retcode': 0}
web1/guarded: True {'retcode': 0}
web1/after: True {'retcode': 0}`},
	},
	{
		// The second of three attempts is at the gate, and all fail.
		name: "state_retry",
		files: map[string]string{"work.sls": `
flaky:
  cmd.run:
    - name: trace try; n=$(grep -c try /var/log/trace); [ $n = 1 ] || gate; echo failed; false
    - retry: {attempts: 3, interval: 0}
rescue: {cmd.run: [name: trace rescue, onfail: [flaky]]}`},
		command: applyWork,
		moments: []moment{ended},
		want: outcome{status: 1, traces: []string{"try try try rescue"}, results: `
web1/flaky: False {'retcode': 1, 'stdout': 'failed'}
web1/rescue: True {'retcode': 0}`},
	},
	{
		// The second attempt is at the gate, and succeeds.
		name:  "step_retry",
		login: withoutSudo,
		files: map[string]string{"site.sls": `
flaky:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg: ['trace try; [ $(grep -c try /var/log/trace) != 1 ] && gate && echo passed']
    - retry: {attempts: 3, interval: 0}
after: {salt.function: [name: cmd.run, tgt: web1, arg: [trace after], onchanges: [flaky]]}`},
		command: runSite,
		moments: []moment{ended, running},
		want: outcome{traces: []string{"try try after"}, results: `
flaky: True
flaky/web1: 'passed'
after: True
after/web1: ''`},
	},
	{
		// The second of three attempts is at the gate, and all fail.
		name: "step_retry_fails",
		files: map[string]string{"site.sls": `
flaky:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg: ['trace try; [ $(grep -c try /var/log/trace) = 1 ] || gate; echo failed; false']
    - retry: {attempts: 3, interval: 0}
rescue: {salt.function: [name: cmd.run, tgt: web1, arg: [trace rescue], onfail: [flaky]]}`},
		command: runSite,
		moments: []moment{ended},
		want: outcome{status: 1, traces: []string{"try try try rescue"}, results: `
flaky: False
flaky/web1: 'failed'
rescue: True
rescue/web1: ''`},
	},
	{
		// web2 takes itself out of the balancer web1.
		name: "nested_step",
		files: map[string]string{
			"drain.sls": `
mark: {cmd.run: [name: trace mark]}
drain: {cmd.run: [name: trace drain; gate; echo drained]}
reload: {cmd.run: [name: trace reload, onchanges: [mark]]}`,
			"work.sls": `
first: {cmd.run: [name: trace first]}
leave: {salt.state: [tgt: web1, sls: drain]}
work: {cmd.run: [name: trace work, onchanges: [leave]]}
return: {salt.function: [name: cmd.run, tgt: web1, arg: [trace undrain], require: [work]]}`,
		},
		command: []string{"apply", "web2", "work"},
		moments: []moment{ended, running},
		want: outcome{traces: []string{"mark drain reload undrain", "first work"}, results: `
web2/first: True {'retcode': 0}
web2/leave: True
web2/leave/web1/mark: True {'retcode': 0}
web2/leave/web1/drain: True {'retcode': 0, 'stdout': 'drained'}
web2/leave/web1/reload: True {'retcode': 0}
web2/work: True {'retcode': 0}
web2/return: True
web2/return/web1: ''`},
	},
	{
		name:  "wait_for_boots",
		setup: `program /usr/local/bin/reboot-soon 'trace reboot; ` + rebootAtGate + `'`,
		files: map[string]string{"site.sls": `
reboot: {salt.function: [name: cmd.run, tgt: web1, arg: [reboot-soon]]}
wait: {salt.wait_for_event: [name: salt/minion/*/start, id_list: [web1], timeout: 120, require: [reboot]]}
after: {salt.function: [name: cmd.run, tgt: web1, arg: [trace after], onchanges: [wait]]}`},
		command: runSite, reboots: true, killAfter: `"kind":"waiting"`,
		moments: []moment{ended, running}, detached: rebootAtGate,
		want: outcome{traces: []string{"reboot boot after"}, results: `
reboot: True
reboot/web1: ''
wait: True {'minions_seen': ['web1']}
after: True
after/web1: ''`},
	},
	{
		// web2 has not been started in the inner rollout.
		name: "nested_plan",
		files: map[string]string{
			"work.sls": `
work: {cmd.run: [name: trace work; gate; echo worked]}
restart: {cmd.run: [name: trace restart, onchanges: [work]]}`,
			"inner.sls": `
prepare: {salt.function: [name: cmd.run, tgt: '*', arg: [trace prepare]]}
roll: {salt.state: [tgt: '*', sls: work, batch: 1]}`,
			"site.sls": `
first: {salt.function: [name: cmd.run, tgt: web1, arg: [trace first]]}
inner: {salt.runner: [name: state.orchestrate, mods: inner]}
last: {salt.function: [name: cmd.run, tgt: web1, arg: [trace last], onchanges: [inner]]}`,
		},
		command: runSite,
		moments: []moment{ended},
		want: outcome{traces: []string{"first prepare work restart last", "prepare work restart"}, results: `
first: True
first/web1: ''
inner: True
inner/plan_master/prepare: True
inner/plan_master/prepare/web1: ''
inner/plan_master/prepare/web2: ''
inner/plan_master/roll: True
inner/plan_master/roll/web1/work: True {'retcode': 0, 'stdout': 'worked'}
inner/plan_master/roll/web1/restart: True {'retcode': 0}
inner/plan_master/roll/web2/work: True {'retcode': 0, 'stdout': 'worked'}
inner/plan_master/roll/web2/restart: True {'retcode': 0}
last: True
last/web1: ''`},
	},
	{
		// In this sample and the next, the probe ahead of the action has the state's arguments in its script.
		name:  "cron",
		setup: `program /usr/local/bin/crontab 'for last; do :; done; [ "$last" != - ] || gate; exec /usr/bin/crontab "$@"'`,
		files: map[string]string{"work.sls": `
nightly: {cron.present: [name: /bin/true, minute: 5, hour: 3, dayweek: 1, month: 2]}
after: {cmd.run: [name: trace after, onchanges: [nightly]]}`},
		command: applyWork,
		moments: []moment{ended, cutShort},
		want: outcome{
			traces:  []string{"after"},
			inspect: "crontab -l | grep -v '^#'", found: "5 3 * 2 1 /bin/true",
			results: `
web1/nightly: True {'root': '/bin/true'}
web1/after: True {'retcode': 0}`,
		},
	},
	{
		name: "git",
		setup: `
rm -r /usr/share/git-core/templates/*
git init -q -b main /srv/origin; cd /srv/origin; echo one >file; git add file
GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000' git -c user.name=a -c user.email=a@example.com commit -qm one
program /usr/local/bin/git 'case " $* " in *" clone "*) trace clone; gate ;; esac; exec /usr/bin/git "$@"'`,
		files: map[string]string{"work.sls": `
code: {git.latest: [name: /srv/origin, target: /srv/checkout, rev: main]}
after: {cmd.run: [name: trace after, onchanges: [code]]}`},
		command: applyWork,
		moments: []moment{ended, running},
		want: outcome{
			traces:  []string{"clone after"},
			inspect: "cd /srv/checkout; git status --short; cat file", found: "one",
			results: `
web1/code: True {'new': '/srv/origin => /srv/checkout', 'revision': {'old': None, 'new': '64ceedfcf8ff3c65e7d87ea9387692f66d548775'}}
web1/after: True {'retcode': 0}`,
		},
	},
	{
		// web1 changed the file and then failed, so its restart never ran. web2 succeeded.
		name:  "failed_after_change",
		setup: `mkdir /etc/app; echo old >/etc/app/conf`,
		files: map[string]string{"work.sls": `
conf: {file.managed: [name: /etc/app/conf, contents: new]}
migrate: {cmd.run: [name: 'trace migrate; [ $(hostname) = web2 ] || test -e /srv/gate/open']}
restart: {cmd.run: [name: trace restart, onchanges: [conf], require: [migrate]]}`},
		command: []string{"apply", "*", "work"}, fails: true,
		moments: []moment{ended},
		want: outcome{traces: []string{"migrate migrate restart", "migrate restart"}, results: `
web1/conf: True {'diff': '--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n'}
web1/migrate: True {'retcode': 0}
web1/restart: True {'retcode': 0}
web2/conf: True {'diff': '--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n'}
web2/migrate: True {'retcode': 0}
web2/restart: True {'retcode': 0}`},
	},
	{
		// The deployment succeeded on web1 and failed on web2, and both were rolled back.
		name: "rolled_back",
		files: map[string]string{"site.sls": `
deploy: {salt.function: [name: cmd.run, tgt: '*', arg: ['trace deploy; [ $(hostname) = web1 ] || test -e /srv/gate/open']]}
rollback: {salt.function: [name: cmd.run, tgt: '*', arg: [trace rollback], onfail: [deploy]]}`},
		command: runSite, fails: true,
		want: outcome{traces: []string{"deploy rollback", "deploy rollback"}},
		choices: map[string]outcome{
			"--rerun-step":     {traces: []string{"deploy rollback deploy", "deploy rollback deploy"}, results: rolledBackResults},
			"--keep-succeeded": {traces: []string{"deploy rollback", "deploy rollback deploy"}, results: rolledBackResults},
		},
	},
}
