package login

import (
	"crypto/rand"
	"crypto/rsa"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sshplan/sshplan/testenv"
)

// A typist answers prompts in turn, and remembers them.
type typist struct {
	answers, prompts []string
	pause            time.Duration
}

func (u *typist) ask(prompt string) (string, error) {
	time.Sleep(u.pause)
	u.prompts = append(u.prompts, prompt)
	return u.answers[min(len(u.prompts), len(u.answers))-1], nil
}

func atOnce(count int, f func()) {
	var group sync.WaitGroup
	for range count {
		group.Go(f)
	}
	group.Wait()
}

func TestAuthentication(t *testing.T) {
	t.Parallel()
	fleet := testenv.System(t, testenv.Options{})
	right, rightRSA, authority := newKey(), keyOf(must(rsa.GenerateKey(rand.Reader, 2048))), newKey()
	sh(t, fleet.Hosts[0], `for user in keys pass asked both; do useradd -m $user; echo $user:0123 | chpasswd -c SHA256; done
		sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
		`+put("/etc/ssh/authorized", right.line()+"\n"+rightRSA.line())+put("/etc/ssh/authority", authority.line()))
	configureSSHD(t, fleet.Hosts[0], `TrustedUserCAKeys /etc/ssh/authority
		AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/authorized
		KbdInteractiveAuthentication yes
		PasswordAuthentication yes
		Match User keys
			AuthenticationMethods publickey
		Match User asked
			AuthenticationMethods keyboard-interactive
		Match User both
			AuthenticationMethods publickey,password`)
	var wrong []key
	for range 7 {
		wrong = append(wrong, newKey())
	}
	run := func(name string, o Options, test func(*rig)) {
		t.Run(name, func(t *testing.T) { test(newRig(t, fleet, o)) })
	}

	run("default keys under HOME, as Windows saves them", Options{}, func(r *rig) {
		r.write("id_rsa", "\ufeff"+strings.ReplaceAll(rightRSA.file(), "\n", "\r\n"))
		r.enters(r.as("keys"))
	})
	run("the agent serves many logins", Options{}, func(r *rig) {
		option := r.agent(wrong[0], rightRSA)
		atOnce(3, func() { r.enters(r.as("keys", option)) })
	})
	run("a named key goes before a crowded agent", Options{}, func(r *rig) {
		option := r.agent(append(slices.Clone(wrong), right)...)
		r.fails(r.as("keys", option), Refused, "too many wrong keys", "IdentityFile")
		r.enters(r.as("keys", option, "IdentityFile="+r.write("locked", right.encrypted("unknown"))))
		r.enters(r.as("keys", option, "IdentityFile="+r.write("only.pub", right.line())))
		e := r.as("pass", r.agent(wrong...))
		e.Password = "0123"
		r.enters(e)
	})
	run("IdentitiesOnly", Options{}, func(r *rig) {
		e := r.as("keys", r.agent(right), "IdentityFile="+r.write("wrong", wrong[0].file()))
		r.enters(e)
		e.SSHOptions = append(e.SSHOptions, "IdentitiesOnly=yes")
		r.fails(e, Refused, "keys@127.0.0.1", "tried "+r.path("wrong")+";", "the host takes publickey")
	})
	run("unusable keys are named", Options{}, func(r *rig) {
		e := r.as("keys")
		e.IdentityFiles = []string{"~/.ssh/missing", r.write("a.ppk", "PuTTY-User-Key-File-3"), r.write("locked", right.encrypted("x"))}
		r.fails(e, Refused, r.path("missing"), "puttygen", "locked is encrypted")
		e.Passphrase = "y"
		r.fails(e, Refused, "the passphrase for "+r.path("locked")+" is wrong")
		e.Passphrase = "x"
		r.enters(e)
	})
	run("certificates", Options{}, func(r *rig) {
		certificate := line(authority.certify(wrong[0].PublicKey(), ssh.UserCert, "keys"))
		r.write("signed-cert.pub", certificate)
		r.enters(r.as("keys", "IdentityFile="+r.write("signed", wrong[0].file())))
		r.enters(r.as("keys", r.agent(wrong[0]), "CertificateFile="+r.write("elsewhere", certificate)))
	})

	once := &typist{answers: []string{"open"}}
	run("keys and certificates are read at each login", Options{Ask: once.ask}, func(r *rig) {
		e := r.as("keys", "IdentityFile="+r.write("short", wrong[0].encrypted("open")))
		r.fails(e, Refused)
		r.write("short-cert.pub", line(authority.certify(wrong[0].PublicKey(), ssh.UserCert, "keys")))
		r.enters(e)
		r.write("short", wrong[1].encrypted("open"))
		r.write("short-cert.pub", line(authority.certify(wrong[1].PublicKey(), ssh.UserCert, "keys")))
		r.enters(e)
		if parsed := r.readKeyFile(r.path("short")); len(once.prompts) != 1 || parsed != r.readKeyFile(r.path("short")) {
			r.Errorf("the key is parsed anew, or the prompts are not one: %q", once.prompts)
		}
	})
	run("the agent is asked at each login, also after its restart", Options{}, func(r *rig) {
		ring := agent.NewKeyring()
		option, conns := r.serveAgent(ring, 2)
		r.fails(r.as("keys", option), Refused)
		must(0, ring.Add(agent.AddedKey{PrivateKey: right.private}))
		r.enters(r.as("keys", option))
		(<-conns).Close()
		r.enters(r.as("keys", option))
	})
	run("what only ssh can do is named", Options{}, func(r *rig) {
		r.fails(r.as("keys", "PKCS11Provider=/lib/token.so"), Refused, "lacks PKCS11Provider", "--ssh-command")
		r.fails(r.as("keys", "NewerThanPlan=yes"), Config, "--ssh-command")
		const file = "/etc/ssh/sshd_config.d/0.conf"
		sh(r, r.host, put(file, "KexAlgorithms sntrup761x25519-sha512@openssh.com")+"systemctl restart ssh")
		defer sh(r, r.host, "rm "+file+"; systemctl reset-failed ssh; systemctl restart ssh")
		r.fails(r.as("keys"), Config, "has none of these", "--ssh-command")
	})

	slow := &typist{answers: []string{"typo", "open"}, pause: 6 * time.Second}
	run("a passphrase is asked once, only if needed, and off the clock", Options{Ask: slow.ask}, func(r *rig) {
		e := r.as("keys")
		e.IdentityFiles = []string{r.write("unwanted", wrong[0].encrypted("never")), r.write("locked", right.encrypted("open"))}
		e.Timeout = 11 * time.Second
		atOnce(3, func() { r.enters(e) })
		if len(slow.prompts) != 2 || !strings.Contains(slow.prompts[0], r.path("locked")) || !strings.HasPrefix(slow.prompts[1], "Wrong") {
			r.Errorf("prompts: %q", slow.prompts)
		}
	})
	run("passwords", Options{}, func(r *rig) {
		for _, user := range []string{"pass", "asked", "both"} {
			e := r.as(user)
			if e.Password = "0123"; user == "both" {
				r.fails(e, Refused, "the host takes publickey")
				e.IdentityFiles = []string{r.write("right", right.file())}
			}
			r.enters(e)
		}
		e := r.as("pass", "KbdInteractiveAuthentication=no")
		e.Password = "123"
		r.fails(e, Refused, "tried a password;")
	})
	user := &typist{answers: []string{"0123"}}
	run("a password is asked once for each user", Options{Ask: user.ask}, func(r *rig) {
		r.fails(r.as("pass", "BatchMode=yes"), Refused, "no key or password")
		atOnce(2, func() { r.enters(r.as("pass")) })
		r.enters(r.as("pass"))
		r.enters(r.as("asked"))
		if len(user.prompts) != 2 {
			r.Errorf("prompts: %q", user.prompts)
		}
	})
	run("a host that is still booting says so", Options{}, func(r *rig) {
		sh(r, r.host, `printf 'System is booting up.\033[2J\n' >/run/nologin`)
		defer sh(r, r.host, "rm /run/nologin")
		r.write("id_ed25519", right.file())
		r.fails(r.as("keys"), Refused, "pam_nologin", "the host said: System is booting up. [2J")
	})
	run("Dropbear", Options{AcceptNewHostKeys: true}, func(r *rig) {
		sh(r, r.host, "systemctl stop ssh; mkdir -p /etc/dropbear; systemd-run -p Type=forking dropbear -R -p 22")
		r.write("known_hosts", "")
		r.enters(r.root())
		e := r.as("pass")
		e.Password = "0123"
		r.enters(e)
	})
}
