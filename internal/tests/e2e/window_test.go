package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

const note = "echo ran >>~/log"

func TestADeadHost(t *testing.T) {
	r := onEmbedded(t, withRoles("web1", "web2", "web3"))
	r.host("web2").PowerOff()
	ran := func(r rig) string {
		const take = readLog + "; rm -f ~/log"
		return r.on("web1", take) + "," + r.on("web3", take)
	}
	r.sub("stops a batch before any change", func(r rig) {
		returns := r.Returns(r.plan(1, "exec", "*", "cmd.run", note, "--batch", "1", "--out", "json"))
		r.says(value.Str(returns["web1"]), "[Not started]", "--skip-unreachable")
		r.says(value.Str(returns["web2"]), "[Not connected]")
		r.equal("records", ran(r), ",")
	})
	r.sub("can be skipped, and is still reported", func(r rig) {
		steps := r.run(1, `
first: {salt.function: [name: cmd.run, tgt: '*', arg: ['`+note+`']]}
second: {salt.function: [name: cmd.run, tgt: web1, arg: ['`+note+`'], require: [first]]}`, "--batch", "1", "--skip-unreachable")
		r.equal("failed steps", steps.Failed(), "[first]")
		r.says(steps["first"].Comment, "failed on minions: web2")
		r.equal("records", ran(r), "ran ran,ran")
	})
	r.sub("hides no other", func(r rig) {
		r.equal("hosts", r.Returns(r.plan(1, "exec", "*", "cmd.run", note, "--out", "json")).Hosts(), "[web1 web2 web3]")
		r.equal("records", ran(r), "ran,ran")
	})
	r.sub("is not left out of a target that only it could answer", func(r rig) {
		returns := r.Returns(r.plan(1, "exec", "G@os:Debian", "test.ping", "--out", "json"))
		r.says(value.Str(returns["web2"]), "[Not connected]")
	})
	r.sub("is not asked outside the limit", func(r rig) {
		steps := r.run(0, `
all: {salt.function: [name: cmd.run, tgt: G@role:web, arg: ['`+note+`']]}
emptied: {salt.function: [name: cmd.run, tgt: web2, arg: ['`+note+`']]}`, "--limit", "web3", "--batch", "1")
		r.says(steps["emptied"].Comment, "Skipped")
		r.equal("records", ran(r), ",ran")
	})
	r.sub("fails the mine", func(r rig) {
		r.Write("pillar/top.sls", `base: {'*': [mine]}`)
		r.Write("pillar/mine.sls", `mine_functions: {who: {mine_function: cmd.run, cmd: uname -n}}`)
		r.says(r.plan(1, "exec", "web1", "mine.get", "*", "who").Stdout, "web2 could not be asked")
		mined := r.Returns(r.plan(0, "exec", "web1", "mine.get", "*", "who", "--skip-unreachable", "--out", "json"))
		r.equal("the mine", value.Repr(mined["web1"]), "{'web1': 'web1', 'web3': 'web3'}")
	})
}

func TestBatchWaitKeepsASlotEmpty(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	returns := r.Returns(r.plan(0, "exec", "*", "cmd.run", "date +%s%N", "--batch", "1", "--batch-wait", "1.5", "--out", "json"))
	span := plantest.SpanOf(t, []string{value.Str(returns["web1"]), value.Str(returns["web2"])})
	if gap := time.Duration(span.To - span.From); gap < 1500*time.Millisecond {
		t.Errorf("the second host began %v after the first", gap)
	}
}

// Whatever the outcomes and the batch, the step, the summary and the exit status tell what the hosts did.
func TestEveryAccountAgreesWithTheHosts(t *testing.T) {
	const hosts = 6
	r := onEmbedded(t, testenv.Options{Hosts: hosts})
	random := rand.New(rand.NewPCG(5, 10))
	for round := range 24 {
		statuses, script := map[string]int{}, fmt.Sprintf("touch ~/ran%d; case $(uname -n) in ", round)
		for _, host := range r.Fleet.Hosts {
			statuses[host.Name] = max(0, random.IntN(12)-8)
			script += fmt.Sprintf("%s) exit %d;; ", host.Name, statuses[host.Name])
		}
		script += "esac"
		batch := []string{"", "1", "2", "10%", "50%", "100%", "1,50%"}[random.IntN(7)]
		kind := []string{"salt.state", "salt.function", "apply", "exec"}[random.IntN(4)]
		allowed, maxFail := random.IntN(2), random.IntN(hosts)
		r.Write("work.sls", `work: {cmd.run: [name: '`+script+`']}`)

		command := map[string][]string{"apply": {"apply", "*", "work"}, "exec": {"exec", "*", "cmd.run", script}}[kind]
		isStep := command == nil
		if isStep {
			what := map[string]string{"salt.state": "sls: work", "salt.function": "name: cmd.run, arg: ['" + script + "']"}[kind]
			if batch != "" {
				what += ", batch: '" + batch + "'"
			}
			command = []string{"run", r.Write("site.yaml", fmt.Sprintf("step: {%s: [tgt: '*', allow_fail: %d, %s]}", kind, allowed, what))}
		} else if batch != "" {
			command = append(command, "--batch", batch, "--max-fail", strconv.Itoa(maxFail))
		}
		printed := r.Plan(append(command, "--out", "json", "--summary", "-v")...)

		var failed, notStarted []string
		highest := 0
		for _, host := range r.Fleet.Hosts {
			if _, err := host.Sh(fmt.Sprintf("test -e ~/ran%d", round)); err != nil {
				notStarted = append(notStarted, host.Name)
			} else if statuses[host.Name] != 0 {
				failed, highest = append(failed, host.Name), max(highest, statuses[host.Name])
			}
		}
		want := min(len(failed), 1)
		switch {
		case isStep && len(failed) <= allowed && len(notStarted) == 0:
			want = 0
		case kind == "apply" && batch != "":
			want *= 2
		case kind == "exec" && batch != "":
			want = highest
		}
		r.ended(want, printed)
		r.says(printed.Stderr, fmt.Sprintf("# of minions targeted: %d\n", hosts), fmt.Sprintf("# of minions with errors: %d\n", len(failed)))
		mayStop := batch != "" && ((strings.Contains(batch, ",") && slices.Contains(failed, "web1")) || (!isStep && len(failed) > maxFail))
		if len(notStarted) > 0 && !mayStop {
			t.Errorf("%v were not started: %v", notStarted, printed)
		}
		if !isStep {
			r.equal("hosts", len(r.Returns(printed)), hosts)
			continue
		}
		step := r.Steps(printed)["step"]
		r.equal("the step's result", step.Result, want == 0)
		r.equal("hosts in its changes", len(step.Returns()), hosts-len(notStarted))
		if want != 0 {
			r.says(step.Comment+"\n", "failed on minions: "+strings.Join(failed, ", ")+"\n")
		}
	}
}
