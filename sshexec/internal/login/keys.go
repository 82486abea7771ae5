package login

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sshplan/sshplan/internal/text/textfile"
)

const (
	passphraseTries  = 3
	agentListTimeout = 10 * time.Second
)

var defaultKeyNames = []string{"id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"}

// An identity is a key or a certificate to offer.
type identity struct {
	label  string
	public ssh.PublicKey // nil if only unlocking can tell
	signer func() (ssh.Signer, error)
}

func blob(key ssh.PublicKey) string { return string(key.Marshal()) }

// identities returns the keys that the configuration names and then the rest,
// each once, with a key's certificates ahead of it.
func (a *attempt) identities() (named, others []identity) {
	held := a.agents.get(a.IdentityAgent, func() agentKeys { return a.listAgent(a.IdentityAgent) })
	if held.err != nil {
		a.notes = append(a.notes, held.err.Error())
	}
	seen := map[string]bool{}
	add := func(list *[]identity, candidates []identity) {
		for _, id := range candidates {
			if id.public != nil {
				if seen[blob(id.public)] {
					continue
				}
				seen[blob(id.public)] = true
			}
			*list = append(*list, id)
		}
	}
	for _, path := range a.IdentityFiles {
		add(&named, a.fromFile(path, held, true))
	}
	var unnamed []string
	if len(a.IdentityFiles) == 0 {
		for _, name := range defaultKeyNames {
			unnamed = append(unnamed, filepath.Join(a.local.Home, ".ssh", name))
		}
	}
	if !a.IdentitiesOnly {
		for _, id := range held.keys {
			add(&others, a.certified(id, a.CertificateFiles))
		}
		unnamed = append(unnamed, a.spareKeys...)
	}
	for _, path := range unnamed {
		add(&others, a.fromFile(path, held, false))
	}
	return named, others
}

func (a *attempt) fromFile(path string, held agentKeys, named bool) []identity {
	file := a.keyFiles.get(path, func() *keyFile { return readKeyFile(path) })
	id := identity{label: path, public: file.public, signer: func() (ssh.Signer, error) { return file.unlock(a) }}
	// The agent saves a passphrase, and serves keys that a file only points to.
	if i := slices.IndexFunc(held.keys, file.holds); i >= 0 && file.signer == nil {
		id.signer = held.keys[i].signer
	} else if file.err != nil {
		if named || !errors.Is(file.err, fs.ErrNotExist) {
			a.notes = append(a.notes, file.err.Error())
		}
		return nil
	}
	return a.certified(id, append(slices.Clone(a.CertificateFiles), strings.TrimSuffix(path, ".pub")+"-cert.pub"))
}

// certified returns the certificates among the files that are for this key, and then the key.
func (a *attempt) certified(id identity, files []string) []identity {
	var list []identity
	for _, path := range files {
		certificate := a.certificates.get(path, func() *ssh.Certificate {
			certificate, _ := readPublicKey(path).(*ssh.Certificate)
			return certificate
		})
		if certificate != nil && id.public != nil && blob(certificate.Key) == blob(id.public) {
			list = append(list, identity{label: path + validity(certificate), public: certificate, signer: id.signer})
		}
	}
	return append(list, id)
}

func validity(certificate *ssh.Certificate) string {
	if certificate.ValidBefore < uint64(time.Now().Unix()) {
		return " (expired)"
	}
	return ""
}

// readPublicKey returns nil for a file that is missing or holds none.
func readPublicKey(path string) ssh.PublicKey {
	text, _ := textfile.Read(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	return key
}

// A keyFile is one file of a private key.
type keyFile struct {
	path   string
	pem    []byte
	public ssh.PublicKey
	signer ssh.Signer // nil if encrypted or unusable
	err    error      // why it is unusable

	// Decrypting is slow by design, so each passphrase is tried once.
	unlocked cache[string, ssh.Signer]
	askOnce  sync.Once
	asked    ssh.Signer
}

func readKeyFile(path string) *keyFile {
	text, err := textfile.Read(path)
	f := &keyFile{path: path, pem: []byte(text)}
	var encrypted *ssh.PassphraseMissingError
	if err != nil {
		f.err = fmt.Errorf("a key cannot be read: %w", err)
	} else if f.signer, err = ssh.ParsePrivateKey(f.pem); err == nil {
		f.public = f.signer.PublicKey()
	} else if errors.As(err, &encrypted) {
		f.public = encrypted.PublicKey
	} else if f.public = readPublicKey(path); f.public != nil {
		f.err = fmt.Errorf("%s is a public key, and the agent does not hold its private key", path)
	} else if strings.HasPrefix(text, "PuTTY-") {
		f.err = fmt.Errorf("%s is in PuTTY's format: export it as an OpenSSH key with puttygen", path)
	} else {
		f.err = fmt.Errorf("%s is not a private key that plan can read (%w): try adding it to the agent", path, err)
	}
	if f.public == nil {
		f.public = readPublicKey(path + ".pub")
	}
	return f
}

func (f *keyFile) holds(id identity) bool {
	return f.public != nil && blob(f.public) == blob(id.public)
}

func (f *keyFile) unlock(a *attempt) (ssh.Signer, error) {
	if f.signer != nil {
		return f.signer, nil
	}
	if a.passphrase != "" {
		if signer := f.unlocked.get(a.passphrase, func() ssh.Signer { return f.decrypt(a.passphrase) }); signer != nil {
			return signer, nil
		}
	}
	if a.mayAsk() {
		a.prompted = true
		if f.askOnce.Do(func() { f.ask(a.prompter) }); f.asked != nil {
			return f.asked, nil
		}
	}
	if a.passphrase != "" || a.mayAsk() {
		return nil, fmt.Errorf("the passphrase for %s is wrong", f.path)
	}
	return nil, fmt.Errorf("%s is encrypted: add it to the agent with ssh-add, or set priv_passwd", f.path)
}

func (f *keyFile) ask(p *prompter) {
	prompt := "Passphrase for " + f.path + ": "
	for try := 0; try < passphraseTries && f.asked == nil; try++ {
		passphrase, err := p.prompt(prompt)
		if err != nil || passphrase == "" {
			return
		}
		// Trying a passphrase is slow on purpose, and says nothing of the host.
		p.offTheClock(func() { f.asked = f.decrypt(passphrase) })
		prompt = "Wrong passphrase. Try again for " + f.path + ": "
	}
}

// decrypt returns nil on any failure, as in an old file a wrong passphrase looks like damage.
func (f *keyFile) decrypt(passphrase string) ssh.Signer {
	signer, _ := ssh.ParsePrivateKeyWithPassphrase(f.pem, []byte(passphrase))
	return signer
}

// agentKeys is what one agent held when it was first asked.
type agentKeys struct {
	keys []identity
	err  error
}

func (d *Dialer) listAgent(socket string) agentKeys {
	if socket == "" {
		return agentKeys{}
	}
	signers, err := d.agentSigners(socket)
	if err != nil {
		return agentKeys{err: fmt.Errorf("the agent does not answer: %w", err)}
	}
	var held agentKeys
	for _, signer := range signers {
		held.keys = append(held.keys, identity{
			label:  "the agent's key " + ssh.FingerprintSHA256(signer.PublicKey())[:15],
			public: signer.PublicKey(),
			signer: func() (ssh.Signer, error) { return signer, nil },
		})
	}
	return held
}

func (d *Dialer) agentSigners(socket string) ([]ssh.Signer, error) {
	conn, err := new(net.Dialer).DialContext(d.lifetime, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.lifetime, func() { conn.Close() })
	// Only listing is bounded here: signing may wait for a touch of the key.
	defer time.AfterFunc(agentListTimeout, func() { conn.Close() }).Stop()
	return agent.NewClient(conn).Signers()
}
