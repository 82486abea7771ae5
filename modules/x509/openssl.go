package x509

import (
	"context"
	"crypto"
	"crypto/x509"
	"embed"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	needOpenSSL = hostcmd.Need("openssl", "openssl")
	signScript  = shell.Load(scripts, "sign")
	examineKind = &modules.ProbeKind{Name: "x509.examine", Script: hostcmd.Each(needOpenSSL + shell.Load(scripts, "examine").String()), Split: hostcmd.SplitEach}
	// The time is the host's, and comes in an answer: so a resumed job has the same certificate signed.
	clockProbe = modules.Probe{Name: "x509.clock", Script: "date +%s"}
)

// What examine.sh says that a file is.
const (
	missing   = "missing"
	plainKey  = "key"
	lockedKey = "encrypted"
	formatPEM = "pem"
	formatDER = "der"
)

// material is an argument that is a path on the host, or public PEM text.
type material string

func (m *material) DecodeArg(v modules.Value, _ modules.Origin) error {
	text, _ := v.(string)
	switch *m = material(text); {
	case strings.Contains(text, "PRIVATE KEY-----"):
		return errors.New("a private key must be a path on the host; x509.pem_managed can put it there")
	case m.isText():
		return nil
	}
	return hostcmd.Absolute("what is not PEM text", text)
}

func (m material) isText() bool { return strings.Contains(string(m), "-----BEGIN ") }

func (m material) String() string {
	if m.isText() {
		return "the PEM text"
	}
	return string(m)
}

func (m material) probes(passphrase string) []modules.Probe {
	if m == "" || m.isText() {
		return nil
	}
	return []modules.Probe{{Kind: examineKind, Subject: hostcmd.Subject(string(m), passphrase)}}
}

// contents are the public parts of a file.
type contents struct {
	from   material
	kind   string
	blocks []*pem.Block
}

func (m material) examine(ctx context.Context, c *modules.Call, passphrase string) (contents, error) {
	found, text := contents{from: m, kind: formatPEM}, string(m)
	if probes := m.probes(passphrase); probes != nil {
		answer, err := hostcmd.Ask(ctx, c, probes[0])
		if err != nil {
			return found, err
		}
		found.kind, text, _ = strings.Cut(answer, "\n")
	}
	found.blocks = pemBlocks(text)
	return found, nil
}

// load is examine for what must exist.
func (m material) load(ctx context.Context, c *modules.Call, passphrase string) (contents, error) {
	found, err := m.examine(ctx, c, passphrase)
	if err == nil && found.kind == missing {
		err = decide.NotReady(fmt.Errorf("%s does not exist", m))
	}
	return found, err
}

func (f contents) hasPrivateKey() bool { return f.kind == plainKey || f.kind == lockedKey }

func (f contents) all(kind string) (found [][]byte) {
	for _, block := range f.blocks {
		if strings.TrimPrefix(block.Type, "NEW ") == kind {
			found = append(found, block.Bytes)
		}
	}
	return found
}

const (
	certificateBlock = "CERTIFICATE"
	requestBlock     = "CERTIFICATE REQUEST"
	publicKeyBlock   = "PUBLIC KEY"
)

func (f contents) certificate() (*x509.Certificate, error) {
	if all := f.all(certificateBlock); all != nil {
		return x509.ParseCertificate(all[0])
	}
	return nil, fmt.Errorf("%s holds no certificate", f.from)
}

func (f contents) request() (*x509.CertificateRequest, error) {
	if all := f.all(requestBlock); all != nil {
		return x509.ParseCertificateRequest(all[0])
	}
	return nil, fmt.Errorf("%s holds no certificate signing request", f.from)
}

// publicKey returns that of a key, a certificate or a request.
func (f contents) publicKey() (crypto.PublicKey, error) {
	if all := f.all(publicKeyBlock); all != nil {
		return x509.ParsePKIXPublicKey(all[0])
	}
	if f.hasPrivateKey() {
		return nil, fmt.Errorf("openssl cannot read the private key in %s: it is damaged, or its passphrase is missing or wrong", f.from)
	}
	if certificate, err := f.certificate(); err == nil {
		return certificate.PublicKey, nil
	}
	if request, err := f.request(); err == nil {
		return request.PublicKey, nil
	}
	return nil, fmt.Errorf("%s holds no key, certificate or request", f.from)
}

func (m material) publicKey(ctx context.Context, c *modules.Call, passphrase string) (crypto.PublicKey, error) {
	found, err := m.load(ctx, c, passphrase)
	if err != nil {
		return nil, err
	}
	return found.publicKey()
}

func (m material) certificate(ctx context.Context, c *modules.Call) (*x509.Certificate, error) {
	found, err := m.load(ctx, c, "")
	if err != nil {
		return nil, err
	}
	return found.certificate()
}

func sameKey(a, b crypto.PublicKey) bool {
	key, canCompare := a.(interface{ Equal(crypto.PublicKey) bool })
	return canCompare && key.Equal(b)
}

func hostTime(ctx context.Context, c *modules.Call) (time.Time, error) {
	text, err := hostcmd.Ask(ctx, c, clockProbe)
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return time.Unix(seconds, 0).UTC(), err
}

// hostKey is a private key that stays on its host, as a [crypto.MessageSigner].
type hostKey struct {
	public crypto.PublicKey
	sign   func(message []byte, digest string) (string, error)
}

func (m material) signer(ctx context.Context, c *modules.Call, passphrase string) (hostKey, error) {
	found, err := m.load(ctx, c, passphrase)
	if err == nil && !found.hasPrivateKey() {
		err = fmt.Errorf("%s holds no private key in PEM", m)
	}
	if err != nil {
		return hostKey{}, err
	}
	public, err := found.publicKey()
	return hostKey{public, func(message []byte, digest string) (string, error) {
		script := signScript.With(shell.Vars{"key": string(m), "passphrase": passphrase, "digest": digest})
		// A job, whose output is on record: ECDSA signs differently each time.
		return hostcmd.Run(ctx, c, modules.Action{Name: "sign", Script: script, Stdin: message, Quiet: true, Keeps: []modules.Thing{{}}})
	}}, err
}

func (k hostKey) Public() crypto.PublicKey { return k.public }

func (hostKey) Sign(io.Reader, []byte, crypto.SignerOpts) ([]byte, error) {
	return nil, errors.New("a key on a host signs only whole messages")
}

func (k hostKey) SignMessage(_ io.Reader, message []byte, opts crypto.SignerOpts) ([]byte, error) {
	signature, err := k.sign(message, map[crypto.Hash]string{crypto.SHA256: "sha256", crypto.SHA384: "sha384", crypto.SHA512: "sha512"}[opts.HashFunc()])
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(signature)
}
