package login

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/text/textfile"
)

const passphraseTries = 3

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
	held := a.listAgent(a.IdentityAgent)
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
	file := a.readKeyFile(path)
	id := identity{label: path, public: file.public, signer: func() (ssh.Signer, error) { return file.unlock(a) }}
	// The agent saves a passphrase, and serves keys that a file only points to.
	if i := slices.IndexFunc(held.keys, file.holds); i >= 0 && file.signer == nil {
		id.signer = held.keys[i].signer
	} else if file.err != nil {
		a.starved = cmp.Or(a.starved, outOfFiles(file.err))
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
		certificate, _ := a.readPublicKey(path).(*ssh.Certificate)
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
func (d *Dialer) readPublicKey(path string) ssh.PublicKey {
	text, _ := textfile.Read(path)
	return d.publicKeys.get(text, func() ssh.PublicKey { return parsePublicKey(text) })
}

func parsePublicKey(text string) ssh.PublicKey {
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	return key
}

// A fileVersion is what a key file and its .pub held at one time.
type fileVersion struct{ path, private, public string }

// readKeyFile reads the file each time, as a short-lived key may have been replaced, but parses each version once.
func (d *Dialer) readKeyFile(path string) *keyFile {
	public, _ := textfile.Read(path + ".pub") // it need not exist
	private, err := textfile.Read(path)
	if err != nil {
		return &keyFile{path: path, public: parsePublicKey(public), err: fmt.Errorf("a key cannot be read: %w", err)}
	}
	version := fileVersion{path, private, public}
	return d.keyFiles.get(version, version.parse)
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

func (v fileVersion) parse() *keyFile {
	path, text := v.path, v.private
	f := &keyFile{path: path, pem: []byte(text)}
	var encrypted *ssh.PassphraseMissingError
	var err error
	if f.signer, err = ssh.ParsePrivateKey(f.pem); err == nil {
		f.public = f.signer.PublicKey()
	} else if errors.As(err, &encrypted) {
		f.public = encrypted.PublicKey
	} else if f.public = parsePublicKey(text); f.public != nil {
		f.err = fmt.Errorf("%s is a public key, and the agent does not hold its private key", path)
	} else if strings.HasPrefix(text, "PuTTY-") {
		f.err = fmt.Errorf("%s is in PuTTY's format: export it as an OpenSSH key with puttygen", path)
	} else {
		f.err = fmt.Errorf("%s is not a private key that plan can read (%w): add it to the agent, or pass --ssh-command ssh", path, err)
	}
	if f.public == nil {
		f.public = parsePublicKey(v.public)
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
	for try := 0; try < passphraseTries && f.asked == nil; try++ {
		passphrase := p.passphrase(f.path, try)
		if passphrase == "" {
			return
		}
		// Trying a passphrase is slow on purpose, and says nothing of the host.
		p.offTheClock(func() { f.asked = f.decrypt(passphrase) })
	}
}

// decrypt returns nil on any failure, as in an old file a wrong passphrase looks like damage.
func (f *keyFile) decrypt(passphrase string) ssh.Signer {
	signer, _ := ssh.ParsePrivateKeyWithPassphrase(f.pem, []byte(passphrase))
	return signer
}
