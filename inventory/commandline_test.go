package inventory_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/testenv"
)

// An operator has a home folder of their own, and no agent or default inventory.
type operator struct {
	*plantest.Project
	t *testing.T
	// fill puts the host's port, key and host key in place of PORT, KEY and HOSTKEY.
	fill *strings.Replacer
}

func newOperator(t *testing.T, fleet *testenv.Fleet) operator {
	o := operator{Project: plantest.New(t, fleet), t: t}
	o.Root = filepath.Join(o.Root, "Zoë's files")
	o.Roster, o.SSHConfig = "", ""
	o.fill = strings.NewReplacer("PORT", fmt.Sprint(o.Host.Port), "HOSTKEY", fleet.HostKey, "KEY", fleet.KeyFile)
	o.write(".ssh/known_hosts", "[127.0.0.1]:PORT HOSTKEY\n")
	t.Chdir(o.Root)
	t.Setenv("HOME", o.Root)
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("PLAN_SUDO_PASSWORD", "")
	return o
}

func (o operator) write(name, text string) {
	path := o.Write(name, o.fill.Replace(text))
	if strings.HasPrefix(text, "#!/") {
		if err := os.Chmod(path, 0o755); err != nil {
			o.t.Fatal(err)
		}
	}
}

// whoami is the command that asks a target's hosts for the user that it runs as.
func whoami(target string, flags ...string) []string {
	return append([]string{"exec", target, "cmd.run", "id -un", "--out", "json"}, flags...)
}

func (o operator) wantUsers(result plantest.Result, want files) {
	o.t.Helper()
	var got files
	if err := json.Unmarshal([]byte(result.Stdout), &got); err != nil || result.Status != 0 || !maps.Equal(got, want) {
		o.t.Errorf("want %v, got %v", want, result)
	}
}

func (o operator) wantFailure(result plantest.Result, phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " "); result.Status == 0 || !strings.Contains(said, phrase) {
			o.t.Errorf("want a failure with %q, got %v", phrase, result)
		}
	}
}

type files = map[string]string

const keyForAll = "IdentityFile KEY\n"

var sources = map[string]struct {
	files  files
	args   []string
	target string
	users  files
}{
	"a roster, found by its name": {
		files: files{"roster": `
roster_defaults: {host: 127.0.0.1, port: "PORT", priv: KEY, user: ops}
{% for name in ['no', '010', '1.10'] %}
{{ name }}: {groups: [odd], minion_opts: {grains: {release: {{ name }} }}}
{% endfor %}
other: {minion_opts: {grains: {release: 1.10}}}
`},
		target: "N@odd and ( no or G@release:010 or G@release:1.10 )", users: files{"no": "ops", "010": "ops", "1.10": "ops"},
	},
	"bare names and ~/.ssh/config": {
		files: files{
			"roster":           "gate:\ninner:\n",
			".ssh/config":      "Include conf.d/*\nHost *\n HostName 127.0.0.1\n User root\n" + keyForAll,
			".ssh/conf.d/site": "Host gate\n Port PORT\nMatch originalhost inner\n ProxyJump gate\n User ops\n HostKeyAlias inner.example\n UserKnownHostsFile ~/.ssh/site\n",
			".ssh/site":        "inner.example HOSTKEY\n",
		},
		target: "*", users: files{"gate": "root", "inner": "ops"},
	},
	"Ansible's INI": {
		files: files{
			"hosts":               "[web]\nw[1:3]\n[site:children]\nweb\n[site:vars]\nansible_host=127.0.0.1\nansible_port=PORT\n",
			"group_vars/site.yml": "ansible_user: ops\nansible_private_key_file: KEY\ntier: gold\n",
			"host_vars/w2.yml":    "ansible_become: true\n",
			"host_vars/w3.yml":    "tier: tin\n",
		},
		args: []string{"-i", "hosts"}, target: "N@site and G@tier:gold", users: files{"w1": "ops", "w2": "root"},
	},
	"Ansible's YAML": {
		files: files{"hosts.yml": `
all:
  vars: {ansible_host: 127.0.0.1, ansible_port: PORT, ansible_user: ops, ansible_private_key_file: KEY}
  children: {web: {hosts: {w1: }}, db: {hosts: {d1: }}}
`},
		args: []string{"--inventory=~/hosts.yml"}, target: "N@web", users: files{"w1": "ops"},
	},
	"a script": {
		files: files{".ssh/config": keyForAll, "cloud": `#!/bin/sh
echo '{"web": ["w1"], "_meta": {"hostvars": {"w1": {"ansible_host": "127.0.0.1", "ansible_port": PORT, "ansible_user": "ops"}}}}'`},
		args: []string{"-i", "cloud"}, target: "N@web", users: files{"w1": "ops"},
	},
	"a list, merged with a roster": {
		files: files{"list.txt": "ops@127.0.0.1:PORT\n", "more": "127.0.0.1: {priv: KEY, groups: [web]}\n"},
		args:  []string{"-i", "list.txt", "-i", "more"}, target: "N@web", users: files{"127.0.0.1": "ops"},
	},
	"a list on the command line": {
		files: files{"config": keyForAll},
		args:  []string{"-i", "ops@127.0.0.1:PORT", "--ssh-config=~/config"}, target: "*", users: files{"127.0.0.1": "ops"},
	},
	"a Vagrantfile": {
		files: files{"Vagrantfile": "", ".ssh/known_hosts": "", "bin/vagrant": `#!/bin/sh
case $1 in
status) printf '%s\n' 1,db1,state,shutoff 1,web1,state,running ;;
*) printf '%s\n' 'Host web1' ' HostName 127.0.0.1' ' Port PORT' ' User ops' ' IdentityFile KEY' ' UserKnownHostsFile /dev/null' ' StrictHostKeyChecking no' ;;
esac`},
		target: "web*", users: files{"web1": "root"},
	},
}

func TestEverySourceReachesAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})
	for name, c := range sources {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, fleet)
			t.Setenv("PATH", filepath.Join(o.Root, "bin")) // without OpenSSH
			for name, text := range c.files {
				o.write(name, text)
			}
			args := whoami(c.target)
			for _, arg := range c.args {
				args = append(args, o.fill.Replace(arg))
			}
			o.wantUsers(o.Plan(args...), c.users)
			if _, isVagrant := c.files["Vagrantfile"]; isVagrant {
				o.wantFailure(o.Plan(whoami("db1")...), "vagrant up db1")
			}
		})
	}
	for name, save := range savings {
		t.Run("every file with "+name, func(t *testing.T) { testWholeProject(newOperator(t, fleet), save) })
	}
}

func TestOversizedFilesAreRefused(t *testing.T) {
	p := plantest.New(t, nil)
	huge := p.Write("huge.sls", "")
	must(0, os.Truncate(huge, textfile.MaxSize+1))
	p.Write("includes.sls", "{% include 'huge.sls' %}")
	for _, args := range [][]string{{"check", "huge"}, {"check", "includes"}, {"hosts", "-i", huge}} {
		operator{t: t}.wantFailure(p.Plan(args...), "huge.sls: the file is too large: the limit is 16 MiB")
	}
}

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

var savings = map[string]func(string) string{
	"a byte-order mark and CRLF": func(text string) string { return "\ufeff" + withCRLF(text) },
	"trailing spaces":            func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\n", "  \n")) },
	"UTF-16": func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(withCRLF(text))
		return encoded
	},
}

func testWholeProject(o operator, save func(string) string) {
	for name, text := range (files{
		".ssh/config":      "# Hôtes\nHost web1\n  HostName 127.0.0.1\n  Port PORT\n  " + keyForAll,
		".ssh/known_hosts": "[127.0.0.1]:PORT HOSTKEY\n",
		"roster":           "---\n# Hôtes\nweb1:\n  user: root\n  timeout: '60'\n",
		"site.yaml":        "---\nétape:\n  salt.state:\n    - tgt: web1 # one host\n    - highstate: true\n    - batch: '1'\n",
		"top.sls":          "base:\n  '*':\n    - note\n",
		"note.sls":         "/root/note:\n  file.managed:\n    - contents: {{ pillar.city }} {{ grains.street }}\n    - mode: '0640'\n",
		"pillar/top.sls":   "base:\n  '*': [place]\n",
		"pillar/place.sls": "---\ncity: Zürich\n",
	}) {
		o.Write(name, save(o.fill.Replace(text)))
	}
	var grains strings.Builder
	for _, b := range []byte(save("street: Bärengasse\n")) {
		fmt.Fprintf(&grains, `\%03o`, b)
	}
	o.Sh("rm -f /root/note; mkdir -p /etc/salt; printf '" + grains.String() + "' >/etc/salt/grains")
	if result := o.Plan("run", "~/site.yaml", "--root=~"); result.Status != 0 {
		o.t.Fatal(result)
	}
	if got := o.Sh("stat -c %a /root/note; cat /root/note"); got != "640\nZürich Bärengasse" {
		o.t.Errorf("the host has %q", got)
	}
}
