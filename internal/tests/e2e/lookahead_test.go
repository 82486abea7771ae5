package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// settledStates declares that many states, of each kind that is looked ahead for.
const settledStates = `
{% for i in range(pillar.states // 10) %}
package{{ i }}: {pkg.installed: [name: demo-lib]}
absent{{ i }}: {pkg.removed: [name: absent-{{ i }}]}
service{{ i }}: {service.running: [name: demo-app, enable: true]}
user{{ i }}: {user.present: [name: ops]}
group{{ i }}: {group.absent: [name: absent{{ i }}]}
/srv/d{{ i }}: {file.directory: [mode: '0755', user: root]}
/srv/d{{ i }}/text: {file.managed: [contents: text {{ i }}, group: ops]}
/srv/d{{ i }}/rendered: {file.managed: [source: "salt://text.j2", template: jinja]}
/srv/d{{ i }}/link: {file.symlink: [target: text]}
command{{ i }}: {cmd.run: [name: "false", creates: /srv/d{{ i }}]}
{% endfor %}`

func TestASettledRunCostsTheSameWhateverItsLength(t *testing.T) {
	r := onSystem(t, testenv.Options{DemoApp: true})
	r.Write("settled.sls", settledStates)
	r.Write("text.j2", "{{ name }}\n")
	r.Sh(`cd /srv; for i in $(seq 0 49); do
mkdir -m 755 d$i; echo "text $i" >d$i/text; chgrp ops d$i/text; echo /srv/d$i/rendered >d$i/rendered; ln -s text d$i/link; done`)
	r.countRequests()
	costOf := func(states int) cost {
		results, spent := r.applyAtCost("settled", "--pillar", fmt.Sprintf("{states: %d}", states))
		if len(results) != states || len(results.Changed())+len(results.Failed()) > 0 {
			t.Fatalf("want %d settled states, got%v", states, results)
		}
		return spent
	}
	short, long := costOf(10), costOf(500)
	t.Logf("10 states: %+v; 500 states: %+v", short, long)
	if short.roundTrips == 0 || short.roundTrips > 4 || long.roundTrips != short.roundTrips {
		t.Errorf("10 states took %d round trips, and 500 took %d", short.roundTrips, long.roundTrips)
	}
	if long.processes > short.processes+10 {
		t.Errorf("10 states took %d processes, and 500 took %d", short.processes, long.processes)
	}
}

// cost is what a run has asked of its host. Polls, which look after a running job, hold nothing up and are not among the round trips.
type cost struct{ roundTrips, polls, processes int }

// countRequests has the host keep a copy of all that its shell reads. It also stops pam_systemd, which starts processes now and then.
func (r rig) countRequests() {
	r.Sh(`printf 'AcceptEnv NOTHING\nForceCommand tee -a /root/requests | sh -c "$SSH_ORIGINAL_COMMAND"\n' >/etc/ssh/sshd_config.d/copy.conf
sed -i '/^AcceptEnv/d' /etc/ssh/sshd_config; sed -i '/pam_systemd/d' /etc/pam.d/common-session; systemctl restart ssh`)
}

func (r rig) applyAtCost(sls string, flags ...string) (plantest.States, cost) {
	number := func(script string) int { n, _ := strconv.Atoi(r.Sh(script)); return n }
	// A host hands out process IDs in order, and each request starts with its number.
	pid := number("echo $$")
	results := r.Apply(sls, flags...)
	spent := cost{processes: number("echo $$") - pid, polls: number("grep -c '^plan_poll ' /root/requests || :")}
	spent.roundTrips = number("grep -c '^plan_id=' /root/requests; rm /root/requests") - spent.polls
	return results, spent
}

// randomState returns a state about a few shared things, or a command that changes them behind the engine's back.
func randomState(random *rand.Rand, accounts bool) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path, text := "{{ dir }}/"+pick("a", "b", "c", "c/d"), pick("one", "two")
	meddle := pick("echo "+text+" >"+path, "rm -rf "+path, "chmod 600 "+path, "mkdir -p "+path,
		"apt-get -qy install demo-dep", "apt-get -qy remove demo-dep", "systemctl stop demo-app")
	states := []string{
		fmt.Sprintf(`file.managed: [name: "%s", contents: %s, mode: '0644']`, path, text),
		fmt.Sprintf(`file.managed: [name: "%s", source: "salt://sees.j2", template: jinja, context: {other: "{{ dir }}/a"}]`, path),
		fmt.Sprintf(`file.append: [name: "%s", text: %s]`, path, text),
		fmt.Sprintf(`file.%s: [name: "%s"]`, pick("absent", "directory", "exists", "missing"), path),
		fmt.Sprintf(`pkg.%s: [name: demo-dep]`, pick("installed", "removed")),
		fmt.Sprintf(`service.%s: [name: demo-app]`, pick("running", "dead")),
		fmt.Sprintf(`cmd.run: [name: "touch %s", creates: "%[1]s"]`, path),
	}
	if accounts {
		states = append(states, fmt.Sprintf(`group.%s: [name: crew]`, pick("present", "absent")), fmt.Sprintf(`file.managed: [name: "%s", group: crew]`, path))
		meddle = pick(meddle, meddle, "groupadd -g 4000 crew", "groupdel crew")
	}
	meddle = "{ " + meddle + "; } >/dev/null 2>&1"
	return pick(append(states,
		fmt.Sprintf(`cmd.run: [name: "%s"]`, meddle),
		fmt.Sprintf(`test.nop: [%s: "%s"]`, pick("onlyif", "unless", "check_cmd"), meddle),
	)...)
}

// A state that is applied alone has nothing to look ahead for, so that is the reference.
func TestLookingAheadChangesNoResult(t *testing.T) {
	compare := func(r rig, lists int) {
		random := rand.New(rand.NewPCG(7, uint64(lists)))
		accounts := r.Fleet.Kind == testenv.SystemHosts
		r.Write("sees.j2", "{{ salt['file.file_exists'](other) }}\n")
		dir := r.Sh("echo $HOME") + "/things"
		header := fmt.Sprintf("{%% set dir = %q %%}\n", dir)
		reset := "rm -rf ~/things; mkdir ~/things; apt-get -qy remove demo-dep; systemctl start demo-app"
		if accounts {
			reset += "; groupdel crew || :"
		}
		const contents = "cd ~/things; find . -exec stat -c '%n %a %G' {} + | sort; find . -type f | sort | xargs -r cat"
		for range lists {
			var lines []string
			for i := range 12 {
				lines = append(lines, fmt.Sprintf("s%02d: {%s}\n", i, randomState(random, accounts)))
			}
			r.Sh(reset)
			together := r.Apply(header + strings.Join(lines, ""))
			left := r.Sh(contents)
			r.Sh(reset)
			for i, line := range lines {
				id := fmt.Sprintf("s%02d", i)
				if alone := r.Apply(header + line)[id]; outline(alone) != outline(together[id]) {
					r.t.Fatalf("%s alone has %v,\nbut in the list %v:\n%s", id, alone, together[id], strings.Join(lines, ""))
				}
			}
			r.equal("the files", left, r.Sh(contents))
		}
	}
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { compare(onEmbedded(t, testenv.Options{DemoApp: true}), 6) })
	t.Run("system", func(t *testing.T) {
		r := onSystem(t, testenv.Options{DemoApp: true})
		r.Sh(`sed -i 's/^\[Unit\]/&\nStartLimitIntervalSec=0/' /lib/systemd/system/demo-app.service; systemctl daemon-reload`)
		compare(r, 2)
	})
}

// outline leaves out what differs from run to run.
func outline(state plantest.State) string {
	changes := state.Changes.Copy()
	changes.Delete("pid")
	return fmt.Sprintln(state.Result, state.Comment, value.Repr(changes))
}
