package x509

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// profileArgs are what requests and certificates have in common.
type profileArgs struct {
	Digest string `salt:"digest,alias=algorithm" default:"sha256" help:"The signature's hash: sha256, sha384 or sha512."`
	subjectArgs
	extensionArgs
}

// standInKey lets the arguments be checked before any key is known.
var standInKey = make(ed25519.PublicKey, ed25519.PublicKeySize)

func (a profileArgs) check() error {
	if !slices.Contains([]string{"sha256", "sha384", "sha512"}, a.Digest) {
		return fmt.Errorf("the digest %s is not supported; only sha256, sha384 and sha512 are", a.Digest)
	}
	_, err := a.subject()
	return cmp.Or(err, a.extensions(standInKey).err)
}

func (a profileArgs) signatureAlgorithm(key hostKey) x509.SignatureAlgorithm {
	switch key.public.(type) {
	case *rsa.PublicKey:
		return map[string]x509.SignatureAlgorithm{"sha256": x509.SHA256WithRSA, "sha384": x509.SHA384WithRSA, "sha512": x509.SHA512WithRSA}[a.Digest]
	case *ecdsa.PublicKey:
		return map[string]x509.SignatureAlgorithm{"sha256": x509.ECDSAWithSHA256, "sha384": x509.ECDSAWithSHA384, "sha512": x509.ECDSAWithSHA512}[a.Digest]
	}
	return x509.PureEd25519
}

// digestOf returns the name of a signature's hash, or "" if the algorithm leaves no choice.
func digestOf(algorithm x509.SignatureAlgorithm) string {
	return strings.ToLower(hashName.FindString(algorithm.String()))
}

var hashName = regexp.MustCompile(`SHA\d+|MD\d`)

type requestArgs struct {
	PrivateKey material `salt:"private_key,required" help:"The path of the key, on the host."`
	Passphrase string   `salt:"private_key_passphrase,secret" help:"The key's passphrase."`
	profileArgs
}

func (a requestArgs) template(ctx context.Context, c *modules.Call) (*x509.CertificateRequest, hostKey, error) {
	key, err := a.PrivateKey.signer(ctx, c, a.Passphrase)
	if err != nil {
		return nil, key, err
	}
	subject, err := a.subject()
	extensions := a.extensions(key.public)
	return &x509.CertificateRequest{RawSubject: subject, ExtraExtensions: extensions.all, SignatureAlgorithm: a.signatureAlgorithm(key)}, key, cmp.Or(err, extensions.err)
}

func (a requestArgs) create(ctx context.Context, c *modules.Call) ([]byte, error) {
	template, key, err := a.template(ctx, c)
	if err != nil {
		return nil, err
	}
	return x509.CreateCertificateRequest(nil, template, key) // the host has the randomness
}

func (a requestArgs) compare(ctx context.Context, c *modules.Call, current *x509.CertificateRequest) (*modules.Map, error) {
	wanted, key, err := a.template(ctx, c)
	if err != nil {
		return nil, err
	}
	changes := value.NewMap()
	if digest := digestOf(current.SignatureAlgorithm); digest != "" && digest != a.Digest {
		changes.Set("digest", a.Digest)
	}
	if !sameKey(key.public, current.PublicKey) {
		changes.Set("private_key", true)
	}
	if name := nameText(wanted.RawSubject); name != nameText(current.RawSubject) {
		changes.Set("subject_name", name)
	}
	compareExtensions(changes, current.Extensions, wanted.ExtraExtensions)
	return changes, nil
}

type requestStateArgs struct {
	nameArgs
	requestArgs
	Encoding encoding `salt:"encoding" default:"pem" help:"pem or der."`
	fileArgs
}

func (a requestStateArgs) Validate() error { return cmp.Or(a.nameArgs.Validate(), a.check()) }

func requestManaged(ctx context.Context, c *modules.Call, a requestStateArgs) (modules.Decision, error) {
	t, err := a.look(ctx, c, a.Name, "certificate signing request", append(material(a.Name).probes(""), a.PrivateKey.probes(a.Passphrase)...)...)
	if err != nil {
		return modules.Decision{}, err
	}
	changes := modules.MapOf("created", a.Name)
	if t.old.Exists() {
		found, err := t.current(ctx, c)
		if err != nil {
			return modules.Decision{}, err
		}
		changes = modules.MapOf("replaced", a.Name)
		if current, unreadable := found.request(); unreadable == nil {
			if changes, err = a.compare(ctx, c, current); err != nil {
				return modules.Decision{}, err
			}
			if found.kind != string(a.Encoding) {
				changes.Set("encoding", string(a.Encoding))
			}
		}
	}
	return t.decision(c, changes, func(ctx context.Context) (hostfile.Change, error) {
		der, err := a.create(ctx, c)
		return hostfile.Change{Data: a.Encoding.encode(requestBlock, der)}, err
	})
}
