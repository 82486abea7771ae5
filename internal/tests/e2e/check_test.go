package e2e

import (
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestRunMakesTheChecksOfCheckFirst(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("broken.j2", "fine\n{{ 1 + }}\n")
	r.Write("unknown.j2", "{{ pillar.absent }}\n")
	r.Write("site.yaml", `
first: {salt.function: [name: cmd.run, tgt: web1, arg: ['`+note+`']]}
second: {salt.state: [tgt: web1, sls: faulty]}`)
	for state, want := range map[string]string{
		`file.managed: [name: /x, source: "salt://absent"]`:                      "salt://absent",
		`file.managed: [name: /x, source: ["salt://absent", "salt://gone"]]`:     "salt://gone",
		`file.recurse: [name: /x, source: "salt://absent"]`:                      "salt://absent",
		`cmd.script: [source: "salt://absent"]`:                                  "salt://absent",
		`file.managed: [name: /x, source: "salt://broken.j2", template: jinja]`:  "broken.j2:2",
		`file.managed: [name: /x, source: "salt://unknown.j2", template: jinja]`: "unknown.j2:1",
		`cmd.run: [name: "true", unles: "true"]`:                                 "'unless'",
		`file.absent: [name: /x, umask: "099"]`:                                  "Invalid umask",
		`cmd.rnu: [name: "true"]`:                                                "'cmd.run'",
		`cmd.run: [name: "true", require: [sounds]]`:                             "'sound'",
		`cmd.run: [name: "true", retry: {attempts: many}]`:                       "attempts",
		`cmd.run: [name: "__slot__:salt:test.ehco(x)"]`:                          "'test.echo'",
	} {
		r.Write("faulty.sls", "sound: test.nop\nfaulty: {"+state+"}")
		checked := r.plan(1, "check", "site")
		r.says(checked.Stdout+checked.Stderr, want)
		r.says(r.plan(1, "run", "site").Stdout, want, "Nothing was run", "> ")
	}
	r.equal("connections", r.Host.Traffic().Connections, 0)
}

func TestCheckPassesWhatAHostMayYetMend(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("live.j2", "{{ grains.rack }} {{ salt['cmd.run']('uname').split()[0] }}")
	r.Write("asks.j2", "{% if not salt['file.file_exists']('/etc/passwd') %}{{ raise('no') }}{% endif %}")
	r.Write("there", "text")
	r.Write("sound.sls", `
/a: {file.managed: [source: ["salt://absent", /etc/passwd]]}
/b: {file.managed: [source: ["salt://absent", "salt://there"], user: later]}
/c: {file.managed: [source: "salt://live.j2", template: jinja]}
/d: {file.managed: [source: "salt://asks.j2", template: jinja]}
/e: {file.replace: [pattern: a, repl: b]}
/f: {file.copy: [source: /made/earlier]}
later: service.running`)
	r.plan(0, "check", "sound")
}

func TestAPlanStartsUnlessStepsWouldGoAheadWithoutAFailedOne(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("ok.sls", "fine: test.nop")
	const broken, sound = "{salt.state: [tgt: web1, sls: absent", "{salt.state: [tgt: web1, sls: ok"
	r.equal("dependents", course(r.run(1, "a: "+broken+"]}\nb: "+sound+", require: [a]]}\nc: "+sound+", onchanges: [b]]}")), "a! b! c!")
	r.equal("failhard", course(r.run(1, "a: "+broken+", failhard: true]}\nb: "+sound+"]}")), "a!")
	r.equal("a handler that is not needed", course(r.run(0, "a: "+sound+"]}\nb: "+broken+", onfail: [a]]}")), "a b-")
	r.equal("a guard", course(r.run(0, "a: "+sound+"]}\nb: "+broken+", onlyif: 'false']}")), "a b")
}
