package sshconfig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Each case is a folder of files, of which "config" is read. DIR stands for the folder.
var openSSHCases = []struct {
	name    string
	files   map[string]string
	queries []Query
}{
	{"first value wins", map[string]string{"config": `
User top
Host web1 web2
  HostName %h.Example.COM
  Port 2201
  IdentityFile DIR/web
Host web* !web2
  Port 2299
  User ignored
  IdentityFile DIR/any
  IdentitiesOnly yes
  ConnectTimeout 1m30
Host db?
  hostname=10.0.0.7
  PORT = 2202 # a comment
  StrictHostKeyChecking off
Host *
  IdentityFile "DIR/with space"
  IdentityFile DIR/web
  CertificateFile DIR/it\'s
  StrictHostKeyChecking accept-new
  HashKnownHosts True
`}, append(named("web1", "web2", "web3", "WEB1", "db1", "db10"), Query{Host: "web1", User: "me", Port: 9, Options: []string{"IdentityFile=/first", "StrictHostKeyChecking yes"}})},

	{"match", map[string]string{"config": `
Host alias
  HostName real.example.com
Match host db,web
  Port 1
Match host db user web
  HostKeyAlias DB-As-Web
Match host *.example.com,!no.*
  User by-hostname
Match originalhost alias user by-hostname
  Port 2
Match !host web,db localuser *
  BatchMode yes
Match exec "test %h:%p:%n = db:1:db"
  IdentityFile DIR/by-exec
Match !exec "test %r = web" host DB
  IdentitiesOnly yes
Match localuser nobody-at-all
  User wrong
Match all
  Port 3
`}, append(named("db", "web", "alias", "no.example.com", "Yes.Example.com"), Query{Host: "db", User: "web"})},

	{"final pass", map[string]string{"config": `
Host short
  HostName long.example.com
Host *.example.com
  User second-pass
Match canonical host long.*
  Port 2
Match final
  Port 3
  IdentityFile DIR/final
  HostName too-late
Match !final
  IdentityFile DIR/early
`}, named("short", "other")},

	{"canonical names", map[string]string{"config": `
CanonicalizeHostname yes
Host short
  HostName 10.1.2.3
Host 10.*
  User by-address
Match canonical
  Port 7
`}, named("short", "10.9.9.9")},

	{"include", map[string]string{
		"config":        "Include DIR/conf.d/*.conf DIR/missing\nUser after-top\nHost a b\n  Include DIR/inner\n  Port 5\nHost *\n  Port 6\n",
		"conf.d/1.conf": "Host c\n  User one\n", "conf.d/2.conf": "Host c d\n  User two\n  Port 2\n", "conf.d/.3.conf": "User hidden\n",
		"inner": "HostKeyAlias inner\nHost b z\n  Port 4\nMatch all\n  BatchMode yes\n",
	}, named("a", "b", "c", "d", "z")},

	{"proxies", map[string]string{"config": `
Host direct
  ProxyJump none
Host chain
  ProxyJump one,me@two:2222,[::1]:23
Host command
  ProxyCommand nc -x "proxy:1080" %h %p
Host nocommand
  ProxyCommand none
Host *
  ProxyJump bastion
Host * !direct
  ProxyCommand never
`}, named("direct", "chain", "command", "nocommand", "other")},

	{"tokens and known hosts", map[string]string{"config": `
IgnoreUnknown UseKeychain,Usr
Host a
  HostName b
  Port 23
  User c
  UserKnownHostsFile DIR/%h-%p-%r-%n-%u-%i-%%-%k DIR/%C "DIR/%l %L" ${PLAN_TEST_DIR}/x
  GlobalKnownHostsFile DIR/global
  IdentityAgent DIR/agent-%h
  RevokedHostKeys DIR/revoked
  AddressFamily inet6
  BindAddress ::1
Host b
  PasswordAuthentication no
  ChallengeResponseAuthentication no
  NoHostAuthenticationForLocalhost yes
  Usr x
  UseKeychain yes
  ServerAliveInterval 5
`}, named("a", "b")},

	{"saved on Windows", map[string]string{"config": "# h\xf4tes\r\nHost a\r\n\tPort 7 \r\n\tUser 'b'\r\n"}, named("a")},
}

func named(hosts ...string) (queries []Query) {
	for _, host := range hosts {
		queries = append(queries, Query{Host: host})
	}
	return queries
}

func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR/", dir+"/")), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAgreesWithOpenSSH(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		if os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") == "1" {
			t.Fatal(err)
		}
		t.Skip("OpenSSH's client is not installed")
	}
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", account.HomeDir) // ssh reads the password database
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("PLAN_TEST_DIR", "/from/environment")
	for _, c := range openSSHCases {
		t.Run(c.name, func(t *testing.T) {
			file := filepath.Join(writeFiles(t, c.files), "config")
			config, err := Load(file, CurrentLocal())
			if err != nil {
				t.Fatal(err)
			}
			for _, q := range c.queries {
				settings, err := config.Resolve(t.Context(), q)
				if err != nil {
					t.Fatal(err)
				}
				theirs := sshG(t, file, q)
				for keyword, ours := range spell(settings) {
					if ours != theirs[keyword] {
						t.Errorf("%+v: %s is %q, and ssh -G says %q", q, keyword, ours, theirs[keyword])
					}
				}
			}
		})
	}
}

// Builds of OpenSSH differ on this, so the installed one is no judge. This is what the newer ones do.
func TestProxyJumpNoneLeavesALaterProxyCommand(t *testing.T) {
	files := map[string]string{".ssh/config": "Host direct\n  ProxyJump none\nHost *\n  ProxyJump bastion\n  ProxyCommand relay\n"}
	settings, _, err := resolveIn(t, files, Query{Host: "direct"})
	if err != nil {
		t.Fatal(err)
	}
	if settings.ProxyCommand != "relay" || len(settings.ProxyJump) != 0 {
		t.Errorf("the command is %q, and the hops are %v", settings.ProxyCommand, settings.ProxyJump)
	}
}

func sshG(t *testing.T, file string, q Query) map[string]string {
	args := []string{"-G", "-F", file}
	if q.User != "" {
		args = append(args, "-l", q.User)
	}
	if q.Port != 0 {
		args = append(args, "-p", strconv.Itoa(q.Port))
	}
	for _, option := range q.Options {
		args = append(args, "-o", option)
	}
	output, err := exec.Command("ssh", append(args, q.Host)...).CombinedOutput()
	if err != nil {
		t.Fatalf("ssh %q: %v: %s", args, err, output)
	}
	said := map[string]string{}
	for line := range strings.Lines(string(output)) {
		keyword, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if isDefaultKey := keyword == "identityfile" && strings.HasPrefix(text, "~/.ssh/id_"); !isDefaultKey {
			said[keyword] = strings.TrimSpace(said[keyword] + " " + text)
		}
	}
	// ssh -G prints this one before its tokens are expanded.
	said["proxycommand"] = strings.NewReplacer("%h", said["hostname"], "%p", said["port"]).Replace(said["proxycommand"])
	return said
}

// spell writes settings as ssh -G does.
func spell(s *Settings) map[string]string {
	yes := map[bool]string{true: "yes", false: "no"}
	var hops []string
	for _, hop := range s.ProxyJump {
		text := hop.Host
		if strings.Contains(text, ":") {
			text = "[" + text + "]"
		}
		hops = append(hops, strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%s@%s:%d", hop.User, text, hop.Port), "@"), ":0"))
	}
	timeout := "none"
	if s.ConnectTimeout != 0 {
		timeout = fmt.Sprint(s.ConnectTimeout.Seconds())
	}
	return map[string]string{
		"hostname": s.HostName, "user": s.User, "port": strconv.Itoa(s.Port), "hostkeyalias": s.HostKeyAlias,
		"addressfamily": map[string]string{"tcp": "any", "tcp4": "inet", "tcp6": "inet6"}[s.Network],
		"bindaddress":   s.BindAddress, "connecttimeout": timeout,
		"proxyjump": strings.Join(hops, ","), "proxycommand": s.ProxyCommand,
		"identityfile": strings.Join(s.IdentityFiles, " "), "certificatefile": strings.Join(s.CertificateFiles, " "),
		"identitiesonly": yes[s.IdentitiesOnly], "identityagent": s.IdentityAgent, "batchmode": yes[s.BatchMode],
		"passwordauthentication":           yes[slices.Contains(s.Authentications, "password")],
		"kbdinteractiveauthentication":     yes[slices.Contains(s.Authentications, "keyboard-interactive")],
		"userknownhostsfile":               strings.Join(s.UserKnownHostsFiles, " "),
		"globalknownhostsfile":             strings.Join(s.GlobalKnownHostsFiles, " "),
		"revokedhostkeys":                  s.RevokedHostKeys,
		"hashknownhosts":                   yes[s.HashKnownHosts],
		"nohostauthenticationforlocalhost": yes[s.NoHostAuthenticationForLocalhost],
		"stricthostkeychecking":            cmp.Or(map[string]string{"yes": "true", "no": "false"}[s.StrictHostKeyChecking], s.StrictHostKeyChecking),
	}
}
