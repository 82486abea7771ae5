package login

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sshplan/sshplan/testenv"
)

func publicKey(text string) ssh.PublicKey {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return must(key, err)
}

func hashedStrangers(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintln(&text, knownhosts.HashHostname(fmt.Sprint("web", i)), newKey().line())
	}
	return text.String()
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	fleet := testenv.System(t, testenv.Options{})
	host, authority, stranger := fleet.Hosts[0], newKey(), newKey()
	hostKey := publicKey(fleet.HostKey)
	others := sh(t, host, `cd /etc/ssh
		ssh-keygen -q -N '' -C '' -t ecdsa -f ecdsa; ssh-keygen -q -N '' -C '' -t rsa -b 2048 -f rsa; cat ecdsa.pub rsa.pub
		`+put("certificate", line(authority.certify(hostKey, ssh.HostCert, "web1.example"))))
	ecdsaKey, rsaKey, _ := strings.Cut(others, "\n")
	configureSSHD(t, host, "HostKey /etc/ssh/ssh_host_ed25519_key\nHostKey /etc/ssh/ecdsa\nHostKey /etc/ssh/rsa\nHostCertificate /etc/ssh/certificate")

	name := fmt.Sprintf("[127.0.0.1]:%d", host.Port)
	hashed, many, alias := knownhosts.HashHostname(name), hashedStrangers(fewHashedLines), "HostKeyAlias=web1.example"
	shown, recorded := ssh.FingerprintSHA256(hostKey), ssh.FingerprintSHA256(stranger.PublicKey())
	for _, c := range []struct {
		name, known string
		options     []string
		refusal     []string
	}{
		{name: "only the ed25519 key, of a host with a certificate", known: name + " " + fleet.HostKey},
		{name: "only the ECDSA key", known: "a," + name + " " + ecdsaKey},
		{name: "only the RSA key, hashed", known: hashed + " " + rsaKey},
		{name: "among many hashed lines", known: many + hashed + " " + fleet.HostKey},
		{name: "another kind among many hashed lines", known: many + hashed + " " + ecdsaKey},
		{name: "after junk and an old key", known: "junk\n# caf\xe9\n@odd\n|1|x|y a b\n" + name + " " + stranger.line() + "\r\n" + name + " " + fleet.HostKey},
		{name: "by a pattern", known: "[127.0.0.?]:* " + fleet.HostKey},
		{name: "without the port", known: "127.0.0.1 " + fleet.HostKey},
		{name: "by an alias", known: "web1.example " + fleet.HostKey, options: []string{alias}},
		{name: "by its certificate", known: "@cert-authority *.example " + authority.line(), options: []string{alias}},
		{name: "by a plain key, under another authority", known: "@cert-authority * " + stranger.line() + "\n" + name + " " + rsaKey},
		{name: "unchecked by choice", known: name + " " + stranger.line(), options: []string{"StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"}},

		{name: "unknown", known: "[127.0.0.1]:1 " + fleet.HostKey, refusal: []string{"is unknown", shown, "--accept-new-host-keys"}},
		{name: "excluded by a pattern", known: "*,!" + name + ",!127.* " + fleet.HostKey, refusal: []string{"is unknown"}},
		{name: "another host's hashed key", known: knownhosts.HashHostname("other") + " " + fleet.HostKey, refusal: []string{"is unknown"}},
		{name: "no file does not turn checking off", options: []string{"UserKnownHostsFile=none"}, refusal: []string{"is unknown"}},
		{name: "changed", known: "\n" + name + " " + stranger.line(), refusal: []string{"has changed", shown, recorded, "known_hosts:2", "ssh-keygen -R"}},
		{name: "changed, hashed and unchecked", known: many + hashed + " " + stranger.line(), options: []string{"StrictHostKeyChecking=no"}, refusal: []string{"has changed", shown, recorded}},
		{name: "certified for another name", known: "@cert-authority * " + authority.line(), refusal: []string{"is unknown", "principal"}},
		{name: "certified by a stranger", known: "@cert-authority * " + stranger.line(), options: []string{alias}, refusal: []string{"is unknown", "no @cert-authority line"}},
		{name: "revoked", known: name + " " + fleet.HostKey + "\n@revoked * " + fleet.HostKey, refusal: []string{"revoked"}},
		{name: "revoked authority", known: "@cert-authority * " + authority.line() + "\n@revoked * " + authority.line(), options: []string{alias}, refusal: []string{"revoked"}},
		{name: "revoked by a file", known: name + " " + fleet.HostKey, options: []string{"RevokedHostKeys=~/.ssh/known_hosts"}, refusal: []string{"revoked"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, fleet, Options{})
			r.write("known_hosts", c.known)
			if c.refusal != nil {
				r.fails(r.root(c.options...), HostKey, c.refusal...)
			} else {
				r.enters(r.root(c.options...))
			}
			if after := string(must(os.ReadFile(r.path("known_hosts")))); after != c.known {
				t.Errorf("known_hosts became %q", after)
			}
		})
	}

	t.Run("new keys are recorded once", func(t *testing.T) {
		r := newRig(t, fleet, Options{AcceptNewHostKeys: true})
		r.write("known_hosts", "# no line end")
		atOnce(3, func() { r.enters(r.root()) })
		if got := string(must(os.ReadFile(r.path("known_hosts")))); got != "# no line end\n"+name+" "+fleet.HostKey+"\n" {
			t.Errorf("known_hosts is %q", got)
		}
		r.fails(r.root("HostKeyAlias=*"), Config, "not a host's name")
	})
	t.Run("a missing file is made, with hashed names", func(t *testing.T) {
		r := newRig(t, fleet, Options{})
		option := "UserKnownHostsFile=" + r.path("new/hosts")
		r.fails(r.root(option), HostKey, "is unknown")
		r.enters(r.root(option, "StrictHostKeyChecking=accept-new", "HashKnownHosts=yes"))
		if got := string(must(os.ReadFile(r.path("new/hosts")))); !strings.HasPrefix(got, "|1|") {
			t.Errorf("known_hosts is %q", got)
		}
		next := newRig(t, fleet, Options{})
		next.enters(next.root(option))
	})
	t.Run("algorithms follow the configuration", func(t *testing.T) {
		r := newRig(t, fleet, Options{})
		r.enters(r.root("KexAlgorithms=curve25519*", "Ciphers=aes256-ctr", "MACs=-*etm*"))
		r.fails(r.root("Ciphers=aes128-cbc"), Config, "which offers", "chacha20", "'Ciphers +chacha20-poly1305@openssh.com'")
		r.fails(r.root("KexAlgorithms=sntrup*"), Config, "KexAlgorithms", "leaves no algorithm")
	})
	t.Run("a key that changes in a reboot is never accepted", func(t *testing.T) {
		r := newRig(t, fleet, Options{AcceptNewHostKeys: true})
		r.write("known_hosts", "")
		r.enters(r.root())
		sh(t, host, put("/etc/ssh/ssh_host_ed25519_key", stranger.file())+"rm /etc/ssh/ssh_host_ed25519_key.pub /etc/ssh/sshd_config.d/00-test.conf; sync")
		host.Crash()
		r.fails(r.root(), HostKey, "has changed", shown, recorded)
	})
}

func BenchmarkKnownHostsOfTenThousand(b *testing.B) {
	const count = 10_000
	for _, form := range []string{"plain", "hashed", "hashed clones"} {
		b.Run(form, func(b *testing.B) {
			var text strings.Builder
			keys := make([]string, count)
			for i := range keys {
				name := fmt.Sprint("web", i)
				if form != "plain" {
					name = knownhosts.HashHostname(name)
				}
				if keys[i] = keys[0]; i == 0 || form != "hashed clones" {
					keys[i] = encodeKey(newKey().PublicKey())
				}
				fmt.Fprintln(&text, name, ssh.KeyAlgoED25519, keys[i])
			}
			path := b.TempDir() + "/known_hosts"
			must(0, os.WriteFile(path, []byte(text.String()), 0o600))
			for b.Loop() {
				file := readKnownHosts(path)
				for i, key := range keys {
					if !file.lists(fmt.Sprint("web", i), key) {
						b.Fatal(i)
					}
				}
			}
		})
	}
}
