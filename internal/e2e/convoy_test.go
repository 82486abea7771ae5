package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/plantest"
	"github.com/sshplan/sshplan/testenv"
)

const newFiles = `
{% for i in range(pillar.count) %}
/srv/new/{{ i }}.d: {file.directory: [makedirs: true]}
/srv/new/{{ i }}.d/{{ i }}: {file.managed: [contents: number {{ i }}]}
{% endfor %}`

func TestNewFilesShareRoundTrips(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Sh(keepRequests)
	// After a command, nothing that was seen before counts.
	states := r.Apply("first: {cmd.run: [name: uname]}"+newFiles, "--pillar", "{count: 50}")
	r.equal("changed states", len(states.Changed()), 101)
	r.equal("the files", r.Sh("cat /srv/new/*/* | sort -u | wc -l"), 50)
	if trips, _ := strconv.Atoi(r.Sh(countRequests)); trips == 0 || trips > 10 {
		t.Errorf("100 new paths took %d round trips", trips)
	}
}

func TestNoChangeIsLostWhenASharedRequestIsBroken(t *testing.T) {
	r := onSystem(t, testenv.Options{})
	r.Sh(`printf '#!/bin/sh\n[ "$3" != /srv/new/1.d/1 ] || { touch /root/held; until [ -e /root/open ]; do sleep 0.05; done; }\nexec /bin/mv "$@"\n' >/usr/local/bin/mv
chmod +x /usr/local/bin/mv`)
	for name, interrupt := range map[string]func(r rig, process *plantest.Process) *plantest.Process{
		"link cut": func(r rig, process *plantest.Process) *plantest.Process {
			r.Host.Cut()
			return process
		},
		"controller killed": func(r rig, process *plantest.Process) *plantest.Process {
			r.kill(process)
			return r.Spawn("resume", "--out", "json")
		},
	} {
		r.sub(name, func(r rig) {
			r.Sh("rm -rf /srv/new /root/held /root/open /root/log")
			r.Write("new.sls", newFiles+"\nafter: {cmd.run: [name: echo after >>/root/log, onchanges: [/srv/new/0.d/0]]}")
			process := r.Spawn("apply", "web1", "new", "--pillar", "{count: 3}", "--out", "json")
			r.awaitOn("web1", "test -e /root/held")
			r.Sh("test -e /srv/new/0.d/0 && test ! -e /srv/new/2.d")
			process = interrupt(r, process)
			r.Sh("touch /root/open")
			r.equal("changed states", len(r.Returns(r.ended(0, process.Wait())).States("web1").Changed()), 7)
			r.equal("the files", r.Sh("find /srv/new -type f | sort | xargs cat /root/log | xargs"), "after number 0 number 1 number 2")
		})
	}
}

// randomCreation returns the function and arguments of a state about one of few paths, of which some are the same through a link.
func randomCreation(random *rand.Rand, earlier int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func() string {
		return `"{{ dir }}/` + pick("real/", "link/", "real/a/", "link/b/", "new/", "dangling/", "new/../") + pick("a", "b", "c", "d", "e", "f", "g", "new") + `"`
	}
	state := pick(
		"file.managed: [contents: one", "file.managed: [contents: two, mode: '0600'", "file.managed: [create: true", "file.serialize: [dataset: [1], serializer: json",
		"file.directory: [mode: '0700'", "file.directory: [mode: '0755'",
		`file.managed: [source: "salt://sees.j2", template: jinja, context: {other: `+path()+"}",
		`file.managed: [source: [`+path()+`, "salt://sees.j2"]`,
	) + ", name: " + path() + pick("", ", makedirs: true", ", makedirs: true")
	if other := fmt.Sprintf("[s%02d]", random.IntN(max(earlier, 1))); earlier > 0 && random.IntN(3) == 0 {
		state += pick(", require: "+other, ", require: "+other, ", onchanges: "+other, ", onfail: "+other, ", prereq_in: "+other, ", failhard: true", ", creates: "+path())
	}
	if random.IntN(12) == 0 {
		state += ", require_in: [s00]"
	}
	return state
}

// A state with "retry" has its request to itself, so that is the reference.
func TestSharingRequestsChangesNoResult(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	random := rand.New(rand.NewPCG(11, 12))
	r.Write("sees.j2", "{{ salt['file.file_exists'](other) }} {{ salt['file.directory_exists'](other) }}\n")
	header := fmt.Sprintf("{%% set dir = %q %%}\n", r.Sh("echo $HOME")+"/things")
	apply := func(states []string, more string) (results, left string) {
		r.Sh("rm -rf ~/things; mkdir -p ~/things/real; cd ~/things; ln -s real link; ln -s new dangling")
		sls := header
		for i, state := range states {
			sls += fmt.Sprintf("s%02d: {%s%s]}\n", i, state, more)
		}
		applied := r.Apply(sls)
		for i := range states {
			if state, ran := applied[fmt.Sprintf("s%02d", i)]; ran {
				state.Comment = temporaryName.ReplaceAllString(state.Comment, "")
				place, _ := state.All.Get("__run_num__")
				results += fmt.Sprint(i, " ", place, " ", outline(state))
			}
		}
		return results, r.Sh("cd ~/things; find . -exec stat -c '%n %a' {} + | sort; find . -type f | sort | xargs -r cat")
	}
	const first, second = `file.managed: [name: "{{ dir }}/a", contents: one`, `file.managed: [name: "{{ dir }}/b", `
	lists := [][]string{
		{first, second + `source: "salt://sees.j2", template: jinja, context: {other: "{{ dir }}/a"}`},
		{first, second + `source: ["{{ dir }}/a", "salt://sees.j2"]`},
		{`file.managed: [name: "{{ dir }}/missing/c", failhard: true`, first},
		{"test.fail_without_changes: [name: failed", first, second + "require: [s00]"},
	}
	for range 20 {
		states := make([]string, 10)
		for i := range states {
			states[i] = randomCreation(random, i)
		}
		lists = append(lists, states)
	}
	for _, states := range lists {
		together, leftTogether := apply(states, "")
		alone, leftAlone := apply(states, ", retry: false")
		if together != alone || leftTogether != leftAlone {
			t.Fatalf("%s\n\ntogether:\n%s%s\n\nalone:\n%s%s", strings.Join(states, "\n"), together, leftTogether, alone, leftAlone)
		}
	}
}

// temporaryName matches what differs from run to run in a message.
var temporaryName = regexp.MustCompile(`\.plan-[\w.-]+|applied\w+`)
