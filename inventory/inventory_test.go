package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/sshexec"
)

type files = map[string]string

// inFolder makes a working folder with these files. Scripts are executable.
func inFolder(t testing.TB, contents files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my hosts")
	for name, text := range contents {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!/") {
			mode = 0o755
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	return dir
}

func tryLoad(t testing.TB, specs ...string) (inv *Inventory, warnings []string, err error) {
	inv, err = Load(t.Context(), Sources{
		Specs: specs,
		Warn:  func(message string) { warnings = append(warnings, message) },
		Render: func(file, text string) (string, error) {
			template, err := jinja.NewEnvironment().Parse(file, text)
			if err != nil {
				return "", err
			}
			getenv := jinja.Func(func(call jinja.Call) (value.Value, error) { return os.Getenv(value.Str(call.Args[0])), nil })
			output, err := template.Render(t.Context(), jinja.Input{Vars: value.MapOf("salt", value.MapOf("environ.get", getenv))})
			return output.Text, err
		},
	})
	return inv, warnings, err
}

func load(t testing.TB, specs ...string) *Inventory {
	t.Helper()
	inv, _, err := tryLoad(t, specs...)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func wantEndpoints(t *testing.T, inv *Inventory, want ...sshexec.Endpoint) {
	t.Helper()
	var got []sshexec.Endpoint
	for _, h := range inv.Hosts() {
		got = append(got, h.Endpoint)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantValue(t *testing.T, got value.Value, want string) {
	t.Helper()
	if value.Repr(got) != want {
		t.Errorf("got  %s\nwant %s", value.Repr(got), want)
	}
}

func TestRoster(t *testing.T) {
	dir := inFolder(t, files{"site/keys/id": "", "site/roster": `
.shared: &shared {user: ops, sudo: true}
web1:
  <<: *shared
  host: 10.0.0.1
  port: "2222"
  priv: keys/id
  priv_passwd: no
  passwd: 0123
  sudo_password: 1.10
  sudo_user: app
  tty: yes
  timeout: 2.5
  identities_only: true
  ssh_options: [ProxyJump=gate]
  groups: [web, edge]
  grains: {role: web, release: 1.10, rack: 010, cores: 4, load: 1.5, spare: no}
  pillar: {tier: gold}
  minion_opts:
    grains: {site: {zone: b}}
    mine_functions: {network.ip_addrs: []}
    log_level: debug
  thin_dir: /tmp/thin
  set_path: /opt/bin
no: root@[::1]:23
010:
1.10: {priv: agent-forwarding, sudo_user: app}
plain: {sudo: false, sudo_user: app}
roster_defaults:
  user: admin
  grains: {site: {city: Zürich}}
`})
	inv, warnings, err := tryLoad(t, "site/roster")
	if err != nil {
		t.Fatal(err)
	}
	wantEndpoints(t, inv,
		sshexec.Endpoint{Name: "010", User: "admin"},
		sshexec.Endpoint{Name: "1.10", User: "admin", Sudo: true, SudoUser: "app"},
		sshexec.Endpoint{Name: "no", Host: "::1", User: "root", Port: 23},
		sshexec.Endpoint{Name: "plain", User: "admin"},
		sshexec.Endpoint{
			Name: "web1", Host: "10.0.0.1", User: "ops", Port: 2222, IdentityFiles: []string{filepath.Join(dir, "site/keys/id")},
			Passphrase: "no", Password: "0123", SudoPassword: "1.10", Sudo: true, SudoUser: "app", TTY: true,
			Timeout: 2500 * time.Millisecond, SSHOptions: []string{"ProxyJump=gate", "IdentitiesOnly=yes"},
		})
	web := inv.Host("web1")
	wantValue(t, web.Grains, "{'site': {'city': 'Zürich', 'zone': 'b'}, 'role': 'web', 'release': '1.10', 'rack': '010', 'cores': 4, 'load': 1.5, 'spare': False}")
	wantValue(t, inv.Host("no").Grains, "{'site': {'city': 'Zürich'}}")
	wantValue(t, value.NewList(web.Pillar, web.MineFunctions, value.Strings(web.Groups), value.Strings(warnings)),
		`[{'tier': 'gold'}, {'network.ip_addrs': []}, ['edge', 'web'], ["site/roster: plan ignores the roster's set_path"]]`)
}

// Every form of one inventory reads the same, however it was saved.
func TestFormsAndEncodings(t *testing.T) {
	forms := map[string]string{
		"roster":       "# Hôtes\nweb1:\n  user: zoë\n  port: 23\nweb2:\n  user: zoë\n  port: '23'\n",
		"jinja":        "#!jinja|yaml\n{% for n in [1, 2] %}\nweb{{ n }}: {user: zoë, port: {{ 20 + 3 }}}\n{% endfor %}\n",
		"roster.json":  `{"web1": {"user": "zoë", "port": 23},` + "\n" + `"web2": {"user": " zoë ", "port": 23.0}}`,
		"ansible yaml": "---\nall:\n  hosts:\n    web[1:2]:23:\n  vars:\n    who: zoë\n    ansible_user: '{{ who }}'\n",
		"ansible ini":  "; hosts\n[web]\nweb[1:2] ansible_port=23 # both\n\n[web:vars]\nansible_user = zoë\n",
		"ungrouped":    "web1:23 ansible_user=zoë\nweb2:23 ansible_user='zoë'\n",
		"dump.json":    `{"web": ["web1", "web2"], "all": {"vars": {"ansible_user": "zoë", "ansible_port": 23}}, "_meta": {"hostvars": {}}}`,
		"list":         "# hosts\nzoë@web1:23\n\nssh://zoë@web2:23 # the second\n",
		"yaml list":    "- zoë@web1:23\n- zoë@web2:23\n",
	}
	savings := map[string]func(string) string{
		"clean":           func(text string) string { return text },
		"BOM and CRLF":    func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"trailing spaces": func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\n", "  \n")) },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	}
	for name, text := range forms {
		for saving, save := range savings {
			t.Run(name+" "+saving, func(t *testing.T) {
				t.Setenv("HOME", inFolder(t, files{name: save(text)}))
				wantEndpoints(t, load(t, "~/"+name),
					sshexec.Endpoint{Name: "web1", User: "zoë", Port: 23}, sshexec.Endpoint{Name: "web2", User: "zoë", Port: 23})
			})
		}
	}
}

func TestPastedAndExportedText(t *testing.T) {
	inFolder(t, files{
		"roster.json":        `{"a": {"grains": {"logo": "\ud83d\ude00"}}}`,
		"roster":             "a:\n  grains:\n    role: “web”\n",
		"hosts":              "a\n",
		"group_vars/all.yml": "version: 1.10\ncity: ‘Bern’\n",
	})
	inv, warnings, err := tryLoad(t, "roster.json", "roster", "hosts")
	if err != nil {
		t.Fatal(err)
	}
	logo, _ := inv.Host("a").Grains.Get("logo")
	wantValue(t, logo, "'😀'")
	const curly = `: curly quotes do not quote, and stay in the text; type ' or "`
	if want := []string{"roster:3" + curly, "group_vars/all.yml:2" + curly}; !slices.Equal(warnings, want) {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestListsOnTheCommandLine(t *testing.T) {
	inFolder(t, files{"other": ""})
	wantEndpoints(t, load(t, "no,", "a@127.0.0.1:1, a@127.0.0.1:2", "::1", "ops@db[08:09]"),
		sshexec.Endpoint{Name: "127.0.0.1:1", Host: "127.0.0.1", User: "a", Port: 1},
		sshexec.Endpoint{Name: "127.0.0.1:2", Host: "127.0.0.1", User: "a", Port: 2},
		sshexec.Endpoint{Name: "::1"},
		sshexec.Endpoint{Name: "db08", User: "ops"}, sshexec.Endpoint{Name: "db09", User: "ops"},
		sshexec.Endpoint{Name: "no"})
}

func TestLaterSourcesWin(t *testing.T) {
	dir := inFolder(t, files{
		"roster": "web1: {host: 10.0.0.1, user: roster, groups: old, grains: {a: 1, b: 1}}\n",
		"hosts":  "[new]\nweb1 ansible_user=ini b=2\n",
	})
	inv := load(t, "roster", "hosts", "web2,")
	wantEndpoints(t, inv, sshexec.Endpoint{Name: "web1", Host: "10.0.0.1", User: "ini"}, sshexec.Endpoint{Name: "web2"})
	wantValue(t, inv.Host("web1").Grains, "{'a': 1, 'b': 2, 'ansible_user': 'ini'}")
	wantValue(t, value.Strings(inv.Host("web1").Groups), "['new', 'old']")
	if user := load(t, "hosts", "roster").Host("web1").Endpoint.User; user != "roster" {
		t.Errorf("in the other order the user is %s", user)
	}
	if want := []string{filepath.Join(dir, "roster"), filepath.Join(dir, "hosts"), "web2,"}; !slices.Equal(inv.Specs(), want) {
		t.Errorf("specs are %q, want %q", inv.Specs(), want)
	}
}

func TestDefaultSource(t *testing.T) {
	inFolder(t, files{"plans/Vagrantfile": "", "plans/empty/x": "", "roster": "near:\n", "far/inventory.yaml": "far:\n"})
	for dirs, want := range map[string]string{"plans .": "near", "far .": "far"} {
		inv, err := Load(t.Context(), Sources{SearchDirs: strings.Fields(dirs)})
		if err != nil || inv.Host(want) == nil {
			t.Errorf("in %s: got %v, %v; want %s", dirs, inv, err, want)
		}
	}
	if _, err := Load(t.Context(), Sources{SearchDirs: []string{"plans/empty"}}); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestFaultsNameFileLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                              "lists no hosts",
		"a:\n  hots: x\n":                               "inv:2: 'a' has the unknown key 'hots'; did you mean 'host'?",
		"a:\n  hosts: x\n":                              "inv:2: 'a' has the unknown key 'hosts'; did you mean 'host'?",
		"a:\n  username: x\n":                           "did you mean 'user'?",
		"a:\n  datacenter: x\n":                         "goes under 'grains'",
		"a:\n  host:\n":                                 "inv:2: host is empty",
		"a:\nhost: x\n":                                 "inv:2: 'host' is a setting, not a host",
		"a:\n  host:x\n":                                "inv:1: host 'host:x': a port number must follow",
		"a:\n  host: x:22\n":                            "inv:2: host must be only a name or an address",
		"a:\n  host: -oProxyCommand=x\n":                "must not begin with '-'",
		"a:\n\thost: x\n":                               "inv:2",
		"a:\n  user: “me”\n":                            "inv:2",
		"a:\n  passwd: secret\n user: x\n":              "inv:3",
		"a:\n  port: 0\n":                               "inv:2: port must be a number from 1 to 65535",
		"a:\n  sudo: maybe\n":                           "inv:2: sudo must be true or false",
		"a:\n  timeout: soon\n":                         "inv:2: timeout must be a number of seconds",
		"a:\n  passwd: [secret]\n":                      "inv:2: passwd must be one value",
		"a:\n  passwd: sdb://secret\n":                  "inv:2: an sdb address must be sdb://PROFILE/VARIABLE",
		"a:\n  grains: [x]\n":                           "inv:2: grains must be a mapping",
		"a:\n  minion_opts: {grain: {}}\n":              "did you mean 'grains'?",
		"a:\n  ssh_options: [ProxyJmup=x]\n":            `inv:2: ssh_options: "ProxyJmup" is not an option of ssh; did you mean 'proxyjump'?`,
		"a:\na:\n":                                      "inv:2",
		"web: [a, b]\n":                                 "inv:1: 'web' must be followed by an address",
		"a:\nnodegroups:\n  g: N@h\n  h: N@g\n":         "inv:3: nodegroup 'g': nodegroup 'g' contains itself: g -> h -> g",
		"{% if 1 %}\n\n{% endif %}\na: {x: 1}\n":        "'a' has the unknown key 'x'",
		"a\nb c\n":                                      "inv:2: a host's name, \"b c\", must not hold a space",
		"a\nme:secret@b\n":                              "inv:2: a password cannot be part of an address",
		"x@a\ny@a\n":                                    "inv:2: a is listed twice",
		"[web]\na ansible_password=my secret\n":         "inv:2: word 3 is not key=value",
		"[web]\na x='secret\n":                          "inv:2: a quote is not closed",
		"[web]\na x=“1”\n":                              "inv:2: the value of x begins with a curly quote",
		"[web]\nx=1\n":                                  "inv:2: a host's name must come first",
		"[web]\na\n[my web]\n":                          "inv:3: a section header is",
		"[web]\na\n[web:var]\n":                         "inv:3: [web:var] is not a kind of section; did you mean 'vars'?",
		"[web]\na\n[wbe:vars]\n":                        "inv:3: group 'wbe' has no [wbe] or [wbe:children] section; did you mean 'web'?",
		"[a:children]\nb\n[b:children]\na\n":            "inv:1: group 'a' is its own descendant",
		"[web]\na[3:1]\n":                               "inv:2: host 'a[3:1]': the range ends before it begins",
		"[web]\na[1..3]x\n":                             "a range is [first:last]",
		"[web]\na[0:9999]b[0:9999]\n":                   "more than 1000000 hosts",
		"[web]\na ansible_port=x\n":                     "inv:2: ansible_port must be a number",
		"[web]\na ansible_ssh_args=-W\n":                `inv:2: ansible_ssh_args has "-W"`,
		"[web]\na ansible_host='{{ b | c }}'\n":         "inv:2: ansible_host cannot be rendered for host a: Jinja syntax error: No filter named 'c'",
		"[web]\na ansible_user={{b}} b={{b}}\n":         "refers to itself",
		"[web]\na ansible_password={{vaulted}}":         "inv:2: ansible_password refers to 'vaulted'",
		"a ansible_password='{{ 1 | secret }}'":         "inv:1: ansible_password cannot be rendered for host a, and the cause",
		"a ansible_host=\"{{ lookup('pipe', 'id') }}\"": "inv:1: ansible_host uses the lookup 'pipe'",
		"all:\n  host:\n    a:\n  vars:\n":              "inv:2: group 'all' has the key 'host', but takes only hosts, children and vars; did you mean 'hosts'?",
		"plugin: aws_ec2\nregions: [a]\n":               "inv:1: plan does not run Ansible's inventory plugins",
		"$ANSIBLE_VAULT;1.1;AES256\n6162\n":             "inv is encrypted with Ansible Vault",
		"#!/bin/sh\necho no token >&2; exit 3":          "the inventory script inv --list failed: exit status 3: no token",
		"#!/bin/sh\necho hello":                         "did not print JSON",
		"#!/bin/sh\necho '{\"a\": \"b\"}'":              "in group 'a', hosts and children must be lists",
		"all:\n  hosts:\n    a:\n      ansible_password: !vault |\n        $ANSIBLE_VAULT;1.1;AES256\n        6162\n": "inv:4: ansible_password is encrypted with Ansible Vault",
	} {
		inFolder(t, files{"inv": text})
		if _, _, err := tryLoad(t, "inv"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
	if _, _, err := tryLoad(t, "hosts.ini"); err == nil || !strings.Contains(err.Error(), "hosts.ini does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestVagrant(t *testing.T) {
	dir := inFolder(t, files{"Vagrantfile": "", "below/x": "", "bin/vagrant": `#!/bin/sh
test -f "$VAGRANT_CWD/Vagrantfile" || exit 9
case "$*" in
"status --machine-readable") printf '%s\n' 1,db1,provider-name,libvirt 1,db1,state,shutoff 1,web1,state,running 1,web2,state,not_created '1,,ui,info,Current' ;;
"ssh-config web1") printf '%s\n' 'A plugin speaks' 'Host web1' '  HostName 192.0.2.1' '  User vagrant' '  Port 2200' \
	'  StrictHostKeyChecking no' '  IdentityFile "/my project/key"' '  IdentityFile /rsa' '' ;;
*) echo not yet ready for SSH >&2; exit 1 ;;
esac
`})
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	t.Setenv("VAGRANT_CWD", "")
	byDefault := load(t)
	t.Chdir("below")
	for _, inv := range []*Inventory{byDefault, load(t, "vagrant"), load(t, byDefault.Specs()...)} {
		wantEndpoints(t, inv,
			sshexec.Endpoint{Name: "db1", Sudo: true, Down: "the Vagrant machine is not running (shutoff); start it with: vagrant up db1"},
			sshexec.Endpoint{
				Name: "web1", Host: "192.0.2.1", User: "vagrant", Port: 2200, Sudo: true,
				IdentityFiles: []string{"/my project/key", "/rsa"}, SSHOptions: []string{"StrictHostKeyChecking=no"},
			},
			sshexec.Endpoint{Name: "web2", Sudo: true, Down: "the Vagrant machine is not running (not created); start it with: vagrant up web2"})
	}
	t.Setenv("PATH", dir)
	if _, _, err := tryLoad(t, "vagrant"); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "vagrant is not installed") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkLoadAndMatch(b *testing.B) {
	forms := map[string]string{
		"roster": "web%d:\n  host: 10.0.0.1\n  priv: id\n  groups: [g%[1]d]\n  grains: {role: web}\n",
		"ini":    "[g%d]\nweb%[1]d ansible_host=10.0.0.1 role=web\n",
	}
	for form, entry := range forms {
		for _, count := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(form, count), func(b *testing.B) {
				var text strings.Builder
				names := make([]string, count)
				for i := range count {
					fmt.Fprintf(&text, entry, i)
					names[i] = fmt.Sprint("web", i)
				}
				inFolder(b, files{"hosts": text.String()})
				for b.Loop() {
					if got := matching(b, load(b, "hosts"), "G@role:web and L@"+strings.Join(names, ","), ""); len(got) != count {
						b.Fatal(len(got))
					}
				}
			})
		}
	}
}
