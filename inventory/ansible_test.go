package inventory

import (
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/sshexec"
)

var ansibleFiles = files{
	"ini/hosts": `
lone
moved x=first
[web]
www[01:03].example.com:2222 quoted="a b" number=5 text='"5"' list="[1, 'two', {'k': None}]" yes=yes true=True
db-[a:e:2] real=1.5 octal=0755 hex=0x1f empty= tuple=1,2 address=10.0.0.1 path='C:\dir' cut=a#b
moved:23 y=second
[2001:db8::1]:2200
10.0.[0:1].[:1]
[web:vars]
level = web
spaced=a b  c
commented=5 # five
kept=five # kept
quoted='from the group'
[site:children] # a comment
web
late
[site:vars]
level=site
only_site=1
[late]
moved
[late:vars]
level=late
ansible_group_priority=5
[empty]
[all:vars]
level=all
from_file=inline
`,
	"ini/group_vars/all.yml":          "from_file: all\nnested: {a: 1}\n",
	"ini/group_vars/all.yaml":         "never: read\n",
	"ini/group_vars/site/1.yml":       "nested: {b: 2}\norder: 1\n",
	"ini/group_vars/site/sub/2":       "order: 2\n",
	"ini/group_vars/site/notes.md":    "not: [yaml\n",
	"ini/group_vars/ungrouped.json":   `{"alone": true}`,
	"ini/group_vars/unused.yml":       "not: [yaml\n",
	"ini/host_vars/moved":             "---\nx: from the file\n",
	"ini/host_vars/www01.example.com": "number: 6\n",

	"yaml/hosts.yml": `
all:
  hosts:
    lone:
    both: {x: 1}
  vars: {level: all, template: "{{ later }}"}
  children:
    b:
      hosts: {both: {y: [1, 2]}, "n[1:2]:23": }
      vars: {level: b}
    a:
      hosts: both
      vars: {level: a, only_a: yes}
      children:
        deep:
          hosts: {n2: }
          vars: {level: deep}
top:
  children: {b: , none: }
`,
	"script/with-meta": `#!/bin/sh
test "$1" = --list && echo '{"web": {"hosts": ["a", "b"], "vars": {"v": 1}}, "site": {"children": ["web"], "vars": {"v": 2, "w": 2}},
"short": ["b", "c"], "solo": {"k": "v"}, "_meta": {"hostvars": {"a": {"v": 3}, "stranger": {"v": 4}}}}'`,
	"script/without-meta": `#!/bin/sh
case $1 in --list) echo '{"web": ["a", "d"]}' ;; *) echo "{\"asked\": \"$2\"}" ;; esac`,

	"folder/1-groups":           "[web]\na v=1\n[db]\nb\n",
	"folder/2-more.yml":         "site:\n  children: {web: }\n  hosts: {a: {v: 2}}\n",
	"folder/README.md":          "Not an inventory",
	"folder/group_vars/web.yml": "w: 1\n",
}

type listedHost struct {
	Groups []string
	Vars   map[string]any
}

func TestAgreesWithAnsible(t *testing.T) {
	if _, err := exec.LookPath("ansible-inventory"); err != nil {
		if os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") == "1" {
			t.Fatal(err)
		}
		t.Skip("ansible-inventory is not installed")
	}
	t.Setenv("HOME", inFolder(t, ansibleFiles))
	t.Setenv("LC_ALL", "C.UTF-8")
	for _, specs := range [][]string{{"ini/hosts"}, {"yaml/hosts.yml"}, {"script/with-meta"}, {"folder", "script/without-meta", "b,x:23"}} {
		theirs := ansibleList(t, specs)
		inv := load(t, specs...)
		if len(inv.Hosts()) != len(theirs) {
			t.Errorf("%s: %d hosts, and Ansible has %d", specs, len(inv.Hosts()), len(theirs))
		}
		for _, h := range inv.Hosts() {
			ours := listedHost{Groups: h.Groups}
			data, _ := json.Marshal(h.Grains)
			if err := json.Unmarshal(data, &ours.Vars); err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(ours, theirs[h.ID()]) {
				t.Errorf("%s: %s\nours    %v\nAnsible %v", specs, h.ID(), ours, theirs[h.ID()])
			}
		}
	}
}

func ansibleList(t *testing.T, specs []string) map[string]listedHost {
	command := exec.Command("ansible-inventory", "--list")
	for _, spec := range specs {
		command.Args = append(command.Args, "-i", spec)
	}
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	var listing map[string]struct {
		Hosts, Children []string
		Hostvars        map[string]map[string]any
	}
	if err != nil || json.Unmarshal(output, &listing) != nil {
		t.Fatalf("%v: %s%s", err, output, &stderr)
	}
	hosts := map[string]listedHost{}
	var walk func(group string, above []string)
	walk = func(group string, above []string) {
		for _, name := range listing[group].Hosts {
			h := listedHost{Groups: slices.Concat(hosts[name].Groups, above), Vars: listing["_meta"].Hostvars[name]}
			slices.Sort(h.Groups)
			if h.Groups = slices.Compact(h.Groups); h.Vars == nil {
				h.Vars = map[string]any{}
			}
			hosts[name] = h
		}
		for _, child := range listing[group].Children {
			walk(child, slices.Concat(above, []string{child}))
		}
	}
	walk("all", nil)
	return hosts
}

func TestAnsibleConnectionVariables(t *testing.T) {
	t.Setenv("PLAN_TEST_PASSPHRASE", "from the environment")
	inFolder(t, files{
		"hosts": `
[web]
web1.lan ansible_host="{{ inventory_hostname_short }}.example.com" ansible_ssh_pass=1.10 ansible_usr=x version=1.10
[web:vars]
ansible_user=ignored
ansible_ssh_user=ops
ansible_port=2222
ansible_become=yes
ansible_become_user=app
ansible_become_password={{ sudo_secret }}
ansible_private_key_file=~/.ssh/ops
ansible_private_key_passphrase={{ lookup('env', 'PLAN_TEST_PASSPHRASE') }}
ansible_timeout=7
ansible_ssh_common_args='-C -o ProxyCommand="ssh -W %h:%p gate" -oCompression=no'
ansible_ssh_extra_args=-J other
ansible_host_key_checking=false
ansible_python_interpreter=python3 # the new one
Ansible_Port=1
[other]
laptop ansible_connection=local ansible_become_user=unused
`,
		"group_vars/web/vars.yml":  "sudo_secret: 0123\nraw: !unsafe '{{ x }}'\ntoken: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n",
		"group_vars/web/vault.yml": "$ANSIBLE_VAULT;1.1;AES256\n6162\n",
	})
	inv, warnings, err := tryLoad(t, "hosts")
	if err != nil {
		t.Fatal(err)
	}
	wantEndpoints(t, inv,
		sshexec.Endpoint{Name: "laptop", Down: "its ansible_connection is 'local', and plan connects only by SSH"},
		sshexec.Endpoint{
			Name: "web1.lan", Host: "web1.example.com", User: "ops", Port: 2222, Password: "1.10", Timeout: 7 * time.Second,
			Sudo: true, SudoUser: "app", SudoPassword: "0123", IdentityFiles: []string{"~/.ssh/ops"}, Passphrase: "from the environment",
			SSHOptions: []string{"StrictHostKeyChecking=no", "Compression=yes", "ProxyCommand=ssh -W %h:%p gate", "Compression=no", "ProxyJump=other"},
		})
	grains := inv.Host("web1.lan").Grains
	for _, secret := range []string{"ansible_ssh_pass", "ansible_become_password", "ansible_private_key_passphrase", "sudo_secret", "token"} {
		if grains.Has(secret) {
			t.Errorf("%s became a grain", secret)
		}
	}
	if got := matching(t, inv, "N@web and G@version:1.10 and G@raw:{{?x?}} and G@ansible_port:2222", ""); len(got) != 1 {
		t.Errorf("variables are not grains: %v", grains)
	}
	want := []string{
		"hosts:17: as in Ansible, what looks like a comment is part of the value of ansible_python_interpreter; move it to a line of its own, or quote the value",
		"group_vars/web/vault.yml is encrypted with Ansible Vault, and there is no --vault-password-file; its variables are left out",
		"hosts:18: Ansible_Port is not a connection variable; did you mean 'ansible_port'?",
		"group_vars/web/vars.yml:3: token is encrypted with Ansible Vault, and there is no --vault-password-file; it is left out",
		"hosts:3: ansible_usr is not a connection variable; did you mean 'ansible_user'?",
	}
	if !slices.Equal(warnings, want) {
		t.Errorf("warnings: %q", warnings)
	}
}
