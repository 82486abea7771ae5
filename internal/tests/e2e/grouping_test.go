package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

var groupedLists = flag.Int("grouped-lists", 4, "how many state files TestGroupingChangesNoResult generates")

// tangled makes a few files that have several names: "also" leads to "dir", "link" to "other" and "soft" to nothing, and "hard" is "old".
const tangled = `rm -rf ~/things; mkdir -p ~/things/dir; cd ~/things; ln -s dir also; : >log
printf 'one\nkey=1' >dir/old; ln dir/old dir/hard; ln -s new dir/soft; ln -s other dir/link; echo two >dir/other`

// groupableState returns a state that may share a request with its neighbours, which the earlier states are.
func groupableState(random *rand.Rand, earlier int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	somePath := func() string {
		return "{{ dir }}/" + pick("dir", "dir", "also") + "/" + pick("old", "old", "other", "other", "hard", "link", "new", "soft", "old.bak", "sub", "sub/new", fmt.Sprint("own", earlier), fmt.Sprint("own", earlier))
	}
	command := func() string {
		path := somePath()
		return fmt.Sprintf(`"echo %d >>{{ dir }}/log; %s"`, earlier, pick("true", "true", "false", "cat "+path, "test -e "+path, "echo three >>"+path, "rm -rf "+path))
	}
	text, guard := pick("one", "two", "three"), func() string { return pick("onlyif", "unless", "unless") }
	called := func() string {
		return "[{fun: " + pick("cmd.run", "cmd.retcode") + ", args: [" + command() + "], python_shell: true}]"
	}
	function, args, _ := strings.Cut(pick(
		"file.managed contents: "+text, "file.managed contents: "+text+", makedirs: true, mode: '0640'", "file.managed contents: "+text+", replace: false",
		"file.managed source: '"+somePath()+"'", "file.managed source: 'salt://sees.j2', template: jinja, context: {other: '"+somePath()+"'}",
		"file.append text: "+text, "file.append text: line"+fmt.Sprint(earlier), "file.prepend text: "+text,
		"file.replace pattern: "+text+", repl: four, append_if_not_found: true", "file.comment regex: ^"+text,
		"file.keyvalue key: key, value: "+text+", append_if_not_found: true", "file.directory makedirs: true", "file.absent ", "file.symlink target: "+pick("old", "new", "sub", "."),
		"cmd.run "+guard()+": "+command(), "cmd.run onlyif: "+command()+", unless: ["+command()+", "+command()+"]", "cmd.run creates: '"+somePath()+"'",
		"cmd.run "+guard()+": "+command(), "cmd.run "+guard()+": "+called(), "cmd.wait ",
	), " ")
	list := []string{"name: '" + somePath() + "'", args}
	if strings.HasPrefix(function, "cmd") {
		list[0] = "name: " + command()
		if random.IntN(8) == 0 {
			list = append(list, "check_cmd: "+command())
		}
	} else if random.IntN(8) == 0 {
		list = append(list, guard()+": "+command())
	}
	if earlier > 0 && (random.IntN(4) == 0 || function == "cmd.wait") {
		kind := pick("require", "require", "require", "watch", "watch", "listen", "onchanges", "onfail", "require_in", "prereq_in")
		if strings.HasPrefix(function, "file") && kind == "listen" {
			kind = "require_any"
		}
		list = append(list, fmt.Sprintf("%s: [s%02d]", kind, random.IntN(earlier)))
	}
	if random.IntN(20) == 0 {
		list = append(list, pick("failhard: true", "require: [missing]", "retry: {attempts: 2, interval: 0}", "require_any: [missing, s12]", "watch_any: [s15]"))
	}
	list = slices.DeleteFunc(list, func(arg string) bool { return arg == "" })
	return fmt.Sprintf("s%02d: {%s: [%s]}\n", earlier, function, strings.Join(list, ", "))
}

// ownNames matches the names that differ from run to run.
var ownNames = regexp.MustCompile(`\.plan-[\w.-]+`)

// inOrder outlines all results of a run.
func inOrder(states plantest.States) string {
	var lines []string
	for id, state := range states {
		number, _ := state.All.Get("__run_num__")
		lines = append(lines, fmt.Sprintf("%3s %s %s", value.Str(number), id, ownNames.ReplaceAllString(outline(state), "")))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// hardLists holds those that a generator would seldom come to.
var hardLists = map[string]string{
	"a function's output, and not its status, is a guard's answer": `
a: {cmd.run: [name: "echo a >>{{ dir }}/log", unless: [{fun: cmd.run, args: [echo done]}]]}
b: {cmd.run: [name: "echo b >>{{ dir }}/log", onlyif: "true"]}
c: {cmd.run: [name: "echo c >>{{ dir }}/log", unless: [{fun: cmd.run_stdout, args: [echo done]}]]}`,
	"a state that is refused leaves what it needs to its own turn": `
refused: {test.nop: [require: [missing, between]]}
a: {cmd.run: [name: "echo a >>{{ dir }}/log", onlyif: "true"]}
between: {cmd.run: [name: "echo between >>{{ dir }}/log"]}
b: {cmd.run: [name: "echo b >>{{ dir }}/log", onlyif: "true"]}`,
	"an accumulator has no text before its turn": `
a: {file.managed: [name: "{{ dir }}/a", contents: one]}
early: {file.blockreplace: [name: "{{ dir }}/dir/other", marker_start: "# a", marker_end: "# b", content: own, append_if_not_found: true]}
text: {file.accumulated: [filename: "{{ dir }}/dir/other", text: gathered, require_in: [late]]}
late: {file.blockreplace: [name: "{{ dir }}/dir/other", marker_start: "# c", marker_end: "# d", append_if_not_found: true]}`,
}

func TestGroupingChangesNoResult(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("sees.j2", "{{ salt['file.file_exists'](other) }}\n")
	header := fmt.Sprintf("{%% set dir = %q %%}\n", r.Sh("echo $HOME")+"/things")
	// The second run starts from what the first has left, so more of its states are settled.
	runs := func(sls string, flags ...string) string {
		r.Sh(tangled)
		first := inOrder(r.Apply(sls, flags...))
		// A backup whose name is a directory's lands inside that, under a random name.
		return first + inOrder(r.Apply(sls, append(flags, "--test")...)) + inOrder(r.Apply(sls, flags...)) +
			r.Sh(`cd ~/things; rm -f dir/old.bak/.plan-*; find . -exec stat -c '%n %a %h %F' {} + | sort; find . -type f | sort | xargs head -n 999`)
	}
	compare := func(name, sls string) {
		if grouped, alone := runs(header+sls), runs(header+sls, "--no-grouping"); grouped != alone {
			t.Errorf("%s:\n%s\nWith grouping:\n%s\nWithout:\n%s", name, sls, grouped, alone)
		}
	}
	for name, sls := range hardLists {
		compare(name, sls)
	}
	for seed := uint64(0); seed < uint64(*groupedLists) && !t.Failed(); seed++ {
		random, sls := rand.New(rand.NewPCG(seed, 16)), ""
		for i := range 16 {
			sls += groupableState(random, i)
		}
		compare(fmt.Sprint("seed ", seed), sls)
	}
}

// neighbours declares that many states of each kind that is grouped.
const neighbours = `
{% for i in range(pillar.each) %}
/srv/d{{ i }}: file.directory
/srv/d{{ i }}/text: {file.managed: [contents: {{ pillar.text }}]}
{% endfor %}
{% for i in range(pillar.each) %}
line{{ i }}: {file.append: [name: /srv/lines, text: {{ pillar.text }} {{ i }}]}
{% endfor %}
{% for i in range(pillar.each) %}
touch /srv/guarded{{ i }}: {cmd.run: [unless: test -e /srv/guarded{{ i }}]}
{% endfor %}`

func TestNeighboursShareTheirRequests(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Write("neighbours.sls", neighbours)
	r.countRequests()
	const few, many = 2, 22
	passes := []struct {
		name, text string
		// changes and processes are for one state of each kind.
		changes, processes int
	}{{"new", "one", 4, 18}, {"settled", "one", 0, 1}, {"changed", "two", 2, 17}}
	var costs [2][]cost
	for i, each := range []int{few, many} {
		r.Sh("rm -rf /srv/*; : >/srv/lines")
		for _, pass := range passes {
			results, spent := r.applyAtCost("neighbours", "--pillar", fmt.Sprintf("{each: %d, text: %s}", each, pass.text))
			if costs[i] = append(costs[i], spent); len(results.Changed()) != pass.changes*each || len(results.Failed()) > 0 {
				t.Fatalf("%s: got%v", pass.name, results)
			}
		}
	}
	for i, pass := range passes {
		short, long := costs[0][i], costs[1][i]
		t.Logf("%s: %+v for %d of each kind, %+v for %d", pass.name, short, few, long, many)
		// On a busy machine, either run may take one more.
		if long.roundTrips > short.roundTrips+1 || long.roundTrips > 6 {
			t.Errorf("%s: %d round trips, and %d for a longer list", pass.name, short.roundTrips, long.roundTrips)
		}
		// A group that takes its time is polled, by a process or two.
		if most := short.processes + pass.processes*(many-few) + 10 + 2*long.polls; long.processes > most {
			t.Errorf("%s: %d processes, want at most %d", pass.name, long.processes, most)
		}
	}
}

// atTheGate has a group whose third state waits for the file "open".
const atTheGate = `
/root/first: {file.managed: [contents: one]}
before: {cmd.run: [name: echo before | tee -a /root/log, unless: "false"]}
waits: {cmd.run: [name: "echo waits | tee -a /root/log; until [ -e /root/open ]; do sleep 0.05; done", unless: "false"]}
after: {cmd.run: [name: echo after | tee -a /root/log, unless: "false"]}
needs: {cmd.run: [name: echo needs | tee -a /root/log, unless: "false", require: [waits]]}
fired: {cmd.run: [name: echo fired | tee -a /root/log, onchanges: [/root/first]]}`

func TestFaultsInAGroup(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	const reset, atGate = "rm -f /root/first /root/log /root/open", "grep -q waits /root/log"
	host := r.Fleet.Hosts[0]
	r.sub("kill -9", func(r rig) {
		r.Write("gate.sls", atTheGate)
		process := r.Spawn("apply", "*", "gate", "--stream")
		r.awaitProgress(process.Stderr, "running waits")
		r.equal("kill", process.Kill(), nil)
		process.Wait()
		r.Sh("touch /root/open")
		states := r.Returns(r.plan(0, "resume", "--out", "json")).States(host.Name)
		r.equal("changed", len(states.Changed()), 6)
		r.equal("output", states["before"].Change("stdout"), "before")
		r.equal("log", r.Sh("xargs </root/log"), "before waits after needs fired")
	})
	r.sub("a second interrupt", func(r rig) {
		r.Write("gate.sls", atTheGate)
		r.Sh(reset)
		run := r.Start("apply", "*", "gate")
		r.awaitOn(host.Name, atGate)
		// Interrupts that come close together count as one, so they go on until it leaves.
		r.awaitProgress(func() string { run.Interrupt(); return run.Stderr() }, "plan resume 2")
		ending := strings.Join(strings.Fields(run.Wait().Stderr), " ")
		r.says(ending, "may have run on web1: ", "after (cmd.run), needs (cmd.run) States that did not run on web1: fired (cmd.run) ")
		r.says(r.plan(1, "jobs", regexp.MustCompile(`\d{20}`).FindString(ending), "--out", "junit").Stdout, "it was sent ahead, and may have run")
		r.Sh("touch /root/open")
		r.plan(0, "resume")
		r.equal("log", r.Sh("xargs </root/log"), "before waits after needs fired")
	})
	r.sub("crash", func(r rig) {
		r.Write("gate.sls", atTheGate)
		r.Sh(reset)
		run := r.Start("apply", "*", "gate", "--out", "json")
		r.awaitOn(host.Name, atGate)
		host.Crash()
		states := r.Returns(run.Wait()).States(host.Name)
		r.equal("failed", states.Failed(), []string{"needs", "waits"})
		r.says(states["waits"].Comment, "Outcome unknown")
		r.equal("log", r.Sh("xargs </root/log"), "before waits after fired")
	})
	r.sub("crash before a file that a command has made", func(r rig) {
		r.Write("made.sls", `
maker: {cmd.run: [name: echo own >/root/made, creates: /root/made]}
/root/slow: {file.managed: [contents: one]}
/root/made: {file.managed: [contents: default, replace: false]}`)
		r.Sh(`printf '#!/bin/sh\nrm /usr/local/bin/mv; : >/root/moving; sleep 600\n' >/usr/local/bin/mv; chmod +x /usr/local/bin/mv`)
		run := r.Start("apply", "*", "made", "--out", "json")
		r.awaitOn(host.Name, "[ -e /root/moving ]")
		host.Crash()
		r.equal("changed", r.Returns(run.Wait()).States(host.Name).Changed(), []string{"/root/slow", "maker"})
		r.equal("files", r.Sh("cat /root/slow /root/made | xargs"), "one own")
	})
	r.sub("a full disk under the job", func(r rig) {
		r.Sh("mount -t tmpfs -o size=256k tmpfs /var/lib/sshplan")
		defer r.Sh("umount -l /var/lib/sshplan")
		// The group's own copy of the contents leaves no room for the file.
		states := r.Apply(`
/root/small: {file.managed: [contents: one]}
/var/lib/sshplan/fits: {file.managed: [contents: {{ "x" * 150000 }}]}
/var/lib/sshplan/small: {file.managed: [contents: one]}
/var/lib/sshplan/too-much: {file.managed: [contents: {{ "x" * 150000 }}]}`)
		r.equal("failed", states.Failed(), []string{"/var/lib/sshplan/too-much"})
		r.says(states["/var/lib/sshplan/too-much"].Comment, "No space left")
	})
}
