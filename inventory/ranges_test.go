package inventory

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
	"github.com/sshplan/sshplan/sshexec"
)

func TestARangeMeansTheSameEverywhere(t *testing.T) {
	for pattern, want := range map[string]string{
		"web[08:11]": "web08 web09 web10 web11", "web[08-10,42]": "web08 web09 web10 web42", "web[8-10]": "web10 web8 web9",
		"web[1:5:2]": "web1 web3 web5", "web[1-2]": "web1 web2", "[a:b]x[1,3]": "ax1 ax3 bx1 bx3",
	} {
		inFolder(t, files{
			"roster": "'" + pattern + "':\n", "ini": "[g]\n" + pattern + " x=1\n", "yaml": "all:\n  hosts:\n    '" + pattern + "':\n",
			"list": pattern + "\n", "h.csv": "name\n\"" + pattern + "\"\n", "groups": "web0:\nnodegroups: {g: '" + pattern + "'}\n",
		})
		for _, spec := range []string{"roster", "ini", "yaml", "list", "h.csv", pattern} {
			if got := strings.Join(matching(t, load(t, spec), "*", ""), " "); got != want {
				t.Errorf("%s in %s gives %q", pattern, spec, got)
			}
		}
		inv := load(t, "groups", "web[0:9],web[00:50],[a:c]x[1:3]")
		for _, expression := range []string{pattern, "L@" + pattern} {
			if got := strings.Join(matching(t, inv, expression, ""), " "); got != want {
				t.Errorf("the target %s matches %q", expression, got)
			}
		}
		if got := strings.Join(matching(t, inv, "N@g", ""), " "); got != want && pattern != "web[1-2]" { // that one is Salt's regular expression
			t.Errorf("the nodegroup %s has %q", pattern, got)
		}
	}
}

func TestRangesInARoster(t *testing.T) {
	inFolder(t, files{"roster": "defaults: {user: root}\nweb[1:2]:\n  host: 10.0.0.[8:9]\n  user: ops\nweb2: {port: 23}\ndb[a:b]: me@db[1:2].lan:24\n"})
	wantEndpoints(t, load(t, "roster"),
		sshexec.Endpoint{Name: "dba", Host: "db1.lan", User: "me", Port: 24}, sshexec.Endpoint{Name: "dbb", Host: "db2.lan", User: "me", Port: 24},
		sshexec.Endpoint{Name: "web1", Host: "10.0.0.8", User: "ops"}, sshexec.Endpoint{Name: "web2", Host: "10.0.0.9", User: "ops", Port: 23})
}

func TestARosterChangesOnlyItsOwnHostsGrains(t *testing.T) {
	inFolder(t, files{"hosts": "all:\n  hosts: {a: , b: }\n  vars: {site: {x: 1}}\n", "roster": "a: {grains: {site: {y: 2}}}\n"})
	inv := load(t, "hosts", "roster")
	wantValue(t, value.NewList(inv.Host("a").Grains, inv.Host("b").Grains), "[{'site': {'x': 1, 'y': 2}}, {'site': {'x': 1}}]")
}

func TestWarningsOfWhatIsMisread(t *testing.T) {
	for text, want := range map[string]string{
		"web*\n":                                    `inv:1: a host's name is "web*", which is taken literally, not as a pattern`,
		"web{1..3}:\n":                              `inv:1: a host's name is "web{1..3}", which is taken literally`,
		"a: {host: '10.0.0.*'}\n":                   `inv:1: host is "10.0.0.*", which is taken literally`,
		"a:\n  priv: [$HOME/key]\n":                 "inv:2: priv has $HOME, which is taken literally; write {{ salt['environ.get']('NAME') }}",
		"a:\n  passwd: $SSH_PASS\n":                 "inv:2: passwd looks like a $VARIABLE",
		"a ansible_user=${USER}\n":                  "inv:1: ansible_user has ${USER}, which is taken literally; write {{ lookup('env', 'NAME') }}",
		"$USER@a\n":                                 "has $USER, which is taken literally",
		"name,user\na,$USER\n":                      "inv:2: user has $USER",
		"Host web[1:2]\n":                           `inv:1: a host's name is "web[1:2]", which is taken literally`,
		"a ansible_password=x#y\n":                  "inv:1: as in Ansible, a # cuts this line short",
		"a rack=row #4 ansible_port=23\n":           "inv:1: as in Ansible, a # cuts this line short",
		"a\n[all:vars]\npin=12#34\n":                "inv:3: as in Ansible, a # cuts the value of pin short",
		"a#1\n":                                     "inv:1: a # cuts this line short",
		"a,10.0.0.1\nb,10.0.0.2\n":                  "inv:2: each item between commas is taken for a host",
		"all:\n  hosts:\n    a:\n    a: {x: 1}\n":   "inv:4: 'a' is also on line 3; as in Ansible, only the last counts",
		"a x='#1' # it's y=2\nb #c=d\n":             "",
		"a: {host: '[::1]', passwd: $ecret*}\n":     "",
		"a: {user: pc$, grains: {run: echo $HOME}}": "",
	} {
		inFolder(t, files{"inv": text})
		_, warnings, err := tryLoad(t, "inv")
		if err != nil || len(warnings) != min(len(want), 1) || !strings.Contains(strings.Join(warnings, ""), want) {
			t.Errorf("%q:\ngot  %q, %v\nwant %s", text, warnings, err, want)
		}
	}
}

func TestHintsForTargets(t *testing.T) {
	inFolder(t, files{"hosts": "[web]\nweb1 role=app\n[db]\ndb1\ndb\n[prod]\nweb1\n"})
	inv := load(t, "hosts")
	for expression, want := range map[string]string{
		"web1,db1": "write 'L@web1,db1'", "not web": "for the group, write 'N@web'", "all": "write 'N@all'", "web,db*": "write 'N@web or db*'",
		"web:db1:&prod:!web1": "write '( N@web or db1 ) and N@prod and not web1'", "role:app": "write 'G@role:app'",
		"web[1-35]": "for a range of numbers, write [1:35]", "web1": "", "db": "", "web9": "", "web[1,2]": "", "L@web1,db1": "",
	} {
		target, err := inv.ParseTarget(expression, "")
		if err != nil {
			t.Fatal(err)
		}
		if hints := target.Hints(); len(hints) != min(len(want), 1) || !strings.HasSuffix(strings.Join(hints, ""), want) {
			t.Errorf("%s: got %q, want %s", expression, hints, want)
		}
	}
}

func TestARangeCannotMultiplyALongName(t *testing.T) {
	inFolder(t, files{"long": strings.Repeat("x", 300) + "[1:999999]: {}\n", "listed": "'w[" + strings.Repeat("1,", 200) + "2]': {}\n"})
	if _, _, err := tryLoad(t, "long"); err == nil || !strings.Contains(err.Error(), "names of more than 300 characters") {
		t.Errorf("got %v", err)
	}
	if got := strings.Join(matching(t, load(t, "listed"), "*", ""), " "); got != "w1 w2" {
		t.Errorf("a long list of short names gives %q", got)
	}
}

func TestBareNamesCountTowardTheLimit(t *testing.T) {
	l := &loader{graph: ansible.NewGraph(nil, nil)}
	for i := range ansible.MaxValues/ansible.MaxHosts + 1 {
		if err := l.makeRoom(ansible.MaxHosts, 0, value.Origin{}); (err != nil) != (i == ansible.MaxValues/ansible.MaxHosts) {
			t.Errorf("range %d: %v", i+1, err)
		}
	}
}
