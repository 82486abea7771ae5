package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestASubsetIsFixedForTheWholeJob(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 5})
	r.run(1, `some: {salt.function: [name: cmd.run, tgt: '*', subset: 2, arg: ['`+note+`; false']]}`)
	r.plan(1, "resume")
	records := r.onAll(readLog)
	slices.Sort(records)
	r.equal("records", strings.Join(records, ";"), ";;;ran ran;ran ran")
}

func TestAConcurrentRunDoesNotWaitForTheLease(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("hold.sls", `hold: {cmd.run: [name: '`+gate+`']}`)
	r.Write("open.sls", `open: {cmd.run: [name: touch ~/open]}`)
	holder := r.Start("apply", "web1", "hold")
	r.awaitOn("web1", "test -s ~/log")
	r.says(r.plan(1, "apply", "web1", "open").Stdout, "in use by")
	r.plan(0, "apply", "web1", "open", "concurrent=True")
	r.ended(0, holder.Wait())
}

func TestGrainsAndPillarAreReloadedWhereAStateAsks(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	const file = `${PLAN_TESTENV_ROOT:?}/etc/salt/grains`
	r.Sh(`mkdir -p $(dirname ` + file + `) && echo generation: old >` + file)
	r.Write("pillar/top.sls", `base: {'*': [data]}`)
	r.Write("pillar/data.sls", `seen: {{ grains.generation }}`)
	r.Write("both.j2", "{{ grains.generation }}/{{ pillar.seen }}\n")
	show := func(name string) string {
		return name + ": {file.managed: [name: ~/" + name + ", source: 'salt://both.j2', template: jinja]}\n"
	}
	r.Write("work.sls", `move: {cmd.run: [name: 'echo generation: new >`+file+`']}`+"\n"+show("a")+
		"grains: {test.nop: [reload_grains: true]}\n"+show("b")+"pillar: {test.nop: [reload_pillar: true]}\n"+show("c"))
	r.plan(0, "apply", "web1", "work")
	r.equal("what templates saw", r.Sh("cat ~/a ~/b ~/c | xargs"), "old/old new/old new/new")
}
