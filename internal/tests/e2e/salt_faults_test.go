package e2e

// The five faults that Salt's users reported.

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

func TestAnUpgradeOutlastsItsStepsTimeout(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Sh(`echo 'DPkg::Pre-Invoke {"touch /root/begun; until [ -e /root/open ]; do sleep 0.1; done";};' >/etc/apt/apt.conf.d/gate`)
	run := r.Start("run", "--out", "json", r.Write("site.yaml", `
upgrade: {salt.function: [name: pkg.upgrade, tgt: web1, timeout: 1]}
next: {salt.function: [name: cmd.run, tgt: web1, arg: [`+readLib+`]]}`))
	r.awaitOn("web1", "test -e /root/begun")
	time.Sleep(6 * time.Second)
	r.Sh("touch /root/open")
	steps := r.Steps(r.ended(0, run.Wait()))
	r.equal("versions", steps["upgrade"].Change("ret:web1:demo-lib"), "{'old': '1.0', 'new': '2.0'}")
	r.equal("what the next step saw", steps["next"].Change("ret:web1"), "2.0")
}

func TestASuccessPrintsInFullWhateverTheHostsAreCalled(t *testing.T) {
	names := []string{"data", "out", "outputter", "ret", "retcode"}
	r := onSystem(t, testenv.Options{Names: names})
	r.Write("greet.sls", `greet: {cmd.run: [name: "echo hello from $(cat /etc/hostname)"]}`)
	r.Write("site.yaml", `all: {salt.state: [tgt: '*', sls: greet]}`)
	for _, command := range [][]string{{"run", "site"}, {"run", "site", "--batch", "2"}, {"apply", "*", "greet"}, {"apply", "L@data,retcode", "greet"}} {
		printed := r.plan(0, command...).Stdout
		for _, name := range names {
			if command[1] == "L@data,retcode" && name != "data" && name != "retcode" {
				continue
			}
			r.says(printed, "hello from "+name+"\n", "Summary for "+name+"\n")
		}
		if command[0] == "run" {
			r.says(printed, "Function: salt.state", "Summary for plan_master\n")
		}
	}
}

func TestARebootSucceedsInEachFormThatPeopleWrite(t *testing.T) {
	const (
		fromPillar = `{{ pillar.hosts | json }}`
		fromMine   = `{{ salt['saltutil.runner']('mine.get', tgt='*', fun='test.ping').keys() | list | json }}`
	)
	forms := []struct{ name, step, hosts string }{
		{"no delay", `salt.function: [name: system.reboot, tgt: HOST]`, fromPillar},
		{"a delay by position", `salt.function: [name: system.reboot, tgt: HOST, arg: [1]]`, fromMine},
		{"a delay at the top level", `salt.function: [name: system.reboot, tgt: HOST, at_time: 1]`, fromPillar},
		{"module.run", `salt.state: [tgt: HOST, sls: older]`, fromMine},
		{"the newer module.run", `salt.state: [tgt: HOST, sls: newer]`, fromPillar},
		{"no wait", `salt.function: [name: system.reboot, tgt: HOST, kwarg: {wait_for_reboot: false}]`, fromPillar},
		{"a plain command", `salt.function: [name: cmd.run, tgt: HOST, arg: ["(sleep 1; reboot) >/dev/null 2>&1 &"]]`, fromMine},
		{"expect_reboot", `salt.state: [tgt: HOST, sls: expected]`, fromPillar},
	}
	fleet := onSystem(t, testenv.Options{Hosts: len(forms)}).Fleet
	// Each form has its own host, and all run at once, since a delay is at least a minute.
	var checks []func()
	for i, form := range forms {
		r, host := rig{plantest.New(t, fleet).AsSudo(), t}, fleet.Hosts[i].Name
		r.Write("older.sls", `system.reboot: module.run`)
		r.Write("newer.sls", `restart: {module.run: [system.reboot: []]}`)
		r.Write("expected.sls", `restart: {cmd.run: [name: "reboot; sleep 60", expect_reboot: true]}`)
		r.Write("pillar/top.sls", `base: {`+host+`: [mine]}`)
		r.Write("pillar/mine.sls", `mine_functions: {test.ping: []}`)
		plan := strings.ReplaceAll(`
restart:
  `+form.step+`
wait:
  salt.wait_for_event:
    - name: salt/minion/*/start
    - id_list: `+strings.Replace(form.hosts, "'*'", "'HOST'", 1)+`
    - require: [restart]
after:
  salt.function: [name: cmd.run, tgt: HOST, arg: [`+readBoot+`], require: [wait]]`, "HOST", host)
		before, began := r.on(host, readBoot), time.Now().Unix()
		run := r.Start("run", r.Write("site.yaml", plan), "--pillar", "{hosts: ["+host+"]}", "--out", "json")
		checks = append(checks, func() {
			steps := r.Steps(r.ended(0, run.Wait()))
			now := r.on(host, readBoot)
			if now == before {
				t.Errorf("%s: the host did not reboot", form.name)
			}
			r.equal(form.name+": seen", steps["wait"].Change("minions_seen"), "['"+host+"']")
			r.equal(form.name+": the boot that the next step ran in", steps["after"].Change("ret:"+host), now)
			r.says(r.plan(0, "events").Stdout, "salt/minion/"+host+"/start")
			if strings.Contains(form.name, "a delay") {
				r.on(host, fmt.Sprintf("test $(stat -c %%Y /run/systemd/system) -ge %d", began+59))
			}
		})
	}
	for _, check := range checks {
		check()
	}
}

func TestAFailedCheckCmdCountsEverywhere(t *testing.T) {
	r := onSystem(t, testenv.Options{Hosts: 2})
	r.on("web1", "touch /root/fine")
	r.Write("checked.sls", `checked: {cmd.run: [name: "true", check_cmd: [test -e /root/fine]]}`)
	printed := r.plan(1, "apply", "*", "checked", "-v", "--summary").Stdout
	r.says(printed, "check_cmd determined the state failed", "# of minions with errors: 1", "Minions with failures: web2")
	var retcodes []string
	for line := range strings.Lines(r.plan(0, "events").Stdout) {
		if tag, data, _ := strings.Cut(line, "\t"); strings.Contains(tag, "/ret/") {
			event, _ := value.ParseJSON([]byte(data))
			id, _ := value.Traverse(event, "id", ":")
			retcode, _ := value.Traverse(event, "retcode", ":")
			retcodes = append(retcodes, fmt.Sprint(id, "=", retcode))
		}
	}
	slices.Sort(retcodes)
	r.equal("retcodes", retcodes, "[web1=0 web2=2]")
	r.plan(2, "apply", "*", "checked", "--batch", "2")
	r.says(r.run(1, `all: {salt.state: [tgt: '*', sls: checked]}`)["all"].Comment, "Run failed on minions: web2")
}

func TestABatchOnACompoundTargetChangesNoResult(t *testing.T) {
	r := onSystem(t, withRoles("db1", "web1", "web2", "web3", "web4"))
	r.Write("probe.sls", `probe: {cmd.run: [name: "cat /etc/hostname; test ! -e /root/broken"]}`)
	results := func(status int, batch string) string {
		const target = `tgt: "G@role:web and G@os_family:Debian and not web3", tgt_type: compound`
		steps := r.run(status, `
states: {salt.state: [`+target+`, sls: probe`+batch+`]}
function: {salt.function: [name: cmd.run, `+target+`, arg: ["cat /etc/hostname; test ! -e /root/broken"]`+batch+`]}`)
		text := fmt.Sprintln(steps["states"].Result, steps["states"].Comment, steps["function"])
		for _, host := range steps["states"].Returns().Hosts() {
			probe := steps["states"].Returns().States(host)["probe"]
			text += fmt.Sprintln(host, probe.Result, probe.Change("stdout"), probe.Change("retcode"))
		}
		return text
	}
	whole := results(0, "")
	r.says(whole, "web1 true web1 0\nweb2 true web2 0\nweb4 true web4 0\n")
	r.equal("batched", results(0, ", batch: 10%"), whole)

	r.on("web2", "touch /root/broken")
	whole = results(1, "")
	r.says(whole, "Run failed on minions: web2", "web4 true web4 0\n")
	r.equal("batched, with a failure", results(1, ", batch: 10%"), whole)
}
