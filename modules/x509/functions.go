package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type outputArgs struct {
	Path string `salt:"path" help:"Write it to this file on the host. Without it, the PEM text is returned."`
}

// deliver returns PEM text, or writes it.
func (a outputArgs) deliver(ctx context.Context, c *modules.Call, what string, text []byte) (modules.Value, error) {
	if a.Path == "" {
		return string(text), nil
	}
	if err := hostcmd.Absolute("path", a.Path); err != nil {
		return nil, err
	}
	if _, err := (target{path: a.Path, what: what}).current(ctx, c); err != nil {
		return nil, err
	}
	return "PEM written to " + a.Path, hostfile.Write(ctx, c, hostfile.Change{Path: a.Path, Data: text})
}

type createKeyArgs struct {
	keyOptions
	Path string `salt:"path,required" help:"The file on the host. It is required, as the key never leaves the host."`
}

func (a createKeyArgs) Validate() error { return cmp.Or(hostcmd.Absolute("path", a.Path), a.check()) }

type createRequestArgs struct {
	requestArgs
	outputArgs
}

func (a createRequestArgs) Validate() error { return a.check() }

type createCertificateArgs struct {
	certificateArgs
	outputArgs
}

func (a createCertificateArgs) Validate() error { return a.check() }

type readArgs struct {
	Certificate material `salt:"certificate,required" help:"A path on the host, or PEM text."`
}

type expiryArgs struct {
	readArgs
	Days int `salt:"days" help:"How many days to look ahead."`
}

func (a expiryArgs) expires(ctx context.Context, c *modules.Call) (*x509.Certificate, bool, error) {
	if _, err := c.Host.Look(ctx, append(a.Certificate.probes(""), clockProbe)...); err != nil {
		return nil, false, err
	}
	certificate, err := a.Certificate.certificate(ctx, c)
	if err != nil {
		return nil, false, err
	}
	now, err := hostTime(ctx, c)
	return certificate, !certificate.NotAfter.After(now.AddDate(0, 0, a.Days)), err
}

func (a expiryArgs) report(ctx context.Context, c *modules.Call, key string) (*modules.Map, error) {
	certificate, expires, err := a.expires(ctx, c)
	if err != nil {
		return nil, err
	}
	report := modules.MapOf("cn", certificate.Subject.CommonName, key, expires)
	if !a.Certificate.isText() {
		report.Set("path", string(a.Certificate))
	}
	return report, nil
}

type readRequestArgs struct {
	Request material `salt:"csr,required" help:"A path on the host, or PEM text."`
}

type publicKeyArgs struct {
	Key        material `salt:"key,required,alias=private_key" help:"A key, certificate or request: a path on the host, or public PEM text."`
	Passphrase string   `salt:"passphrase,secret" help:"A private key's passphrase."`
}

type pairArgs struct {
	PrivateKey material `salt:"private_key,required" help:"A path on the host."`
	PublicKey  material `salt:"public_key,required" help:"A key, certificate or request: a path on the host, or public PEM text."`
	Passphrase string   `salt:"passphrase,secret" help:"The private key's passphrase."`
}

type signatureArgs struct {
	readArgs
	Signer material `salt:"signing_pub_key" help:"The issuer's key or certificate. By default, the certificate itself."`
}

func registerFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[createKeyArgs]{Name: "x509.create_private_key", Help: "Makes a private key on the host, with mode 0400."},
		func(ctx context.Context, c *modules.Call, a createKeyArgs) (modules.Value, error) {
			decision, err := keyManaged(ctx, c, keyArgs{nameArgs: nameArgs{a.Path}, keyOptions: a.keyOptions, New: true})
			_, err = hostcmd.Perform(ctx, decision, err)
			return "PEM written to " + a.Path, err
		})
	lookup.Add(r, modules.Function[createRequestArgs]{Name: "x509.create_csr", Help: "Makes a certificate signing request.", Ignores: []string{"text"}},
		func(ctx context.Context, c *modules.Call, a createRequestArgs) (modules.Value, error) {
			der, err := a.create(ctx, c)
			if err != nil {
				return nil, err
			}
			return a.deliver(ctx, c, "request", encodePEM(requestBlock, der))
		})
	lookup.Add(r, modules.Function[createCertificateArgs]{Name: "x509.create_certificate", Help: "Makes a certificate, which a key on the host signs.", Ignores: []string{"text"}},
		func(ctx context.Context, c *modules.Call, a createCertificateArgs) (modules.Value, error) {
			ders, err := a.issue(ctx, c)
			if err != nil {
				return nil, err
			}
			return a.deliver(ctx, c, "certificate", encodePEM(certificateBlock, ders...))
		})
	lookup.Add(r, modules.Function[expiryArgs]{Name: "x509.expires", Help: "Tells whether a certificate expires within some days, by the host's clock."},
		func(ctx context.Context, c *modules.Call, a expiryArgs) (modules.Value, error) {
			_, expires, err := a.expires(ctx, c)
			return expires, err
		})
	lookup.Add(r, modules.Function[readArgs]{Name: "x509.expired", Help: "Returns a certificate's common name, and whether it has expired."},
		func(ctx context.Context, c *modules.Call, a readArgs) (modules.Value, error) {
			return expiryArgs{readArgs: a}.report(ctx, c, "expired")
		})
	lookup.Add(r, modules.Function[expiryArgs]{Name: "x509.will_expire", Help: "Returns a certificate's common name, and whether it expires within some days."},
		func(ctx context.Context, c *modules.Call, a expiryArgs) (modules.Value, error) {
			return a.report(ctx, c, "will_expire")
		})
	lookup.Add(r, modules.Function[readArgs]{Name: "x509.read_certificate", Help: "Describes a certificate."}, readCertificate)
	lookup.Add(r, modules.Function[readRequestArgs]{Name: "x509.read_csr", Help: "Describes a certificate signing request."},
		func(ctx context.Context, c *modules.Call, a readRequestArgs) (modules.Value, error) {
			request, err := certificateArgs{Request: a.Request}.request(ctx, c)
			if err != nil {
				return nil, err
			}
			return describe(request.PublicKey, request.RawSubject, request.Extensions), nil
		})
	registerKeyFunctions(r)
}

func registerKeyFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[publicKeyArgs]{Name: "x509.get_public_key", Help: "Returns the public key of a key, certificate or request, in PEM."},
		func(ctx context.Context, c *modules.Call, a publicKeyArgs) (modules.Value, error) {
			key, err := a.Key.publicKey(ctx, c, a.Passphrase)
			if err != nil {
				return nil, err
			}
			der, err := x509.MarshalPKIXPublicKey(key)
			return string(encodePEM(publicKeyBlock, der)), err
		})
	lookup.Add(r, modules.Function[publicKeyArgs]{Name: "x509.get_private_key_size", Help: "Returns the size of a key in bits, or None for ed25519."},
		func(ctx context.Context, c *modules.Call, a publicKeyArgs) (modules.Value, error) {
			key, err := a.Key.publicKey(ctx, c, a.Passphrase)
			return keySize(key), err
		})
	lookup.Add(r, modules.Function[pairArgs]{Name: "x509.verify_private_key", Help: "Tells whether a private key belongs to a public key, certificate or request."},
		func(ctx context.Context, c *modules.Call, a pairArgs) (modules.Value, error) {
			private, err := a.PrivateKey.signer(ctx, c, a.Passphrase)
			if err != nil {
				return nil, err
			}
			public, err := a.PublicKey.publicKey(ctx, c, "")
			return sameKey(private.public, public), err
		})
	lookup.Add(r, modules.Function[signatureArgs]{Name: "x509.verify_signature", Help: "Tells whether a key has signed a certificate."},
		func(ctx context.Context, c *modules.Call, a signatureArgs) (modules.Value, error) {
			certificate, err := a.Certificate.certificate(ctx, c)
			if err != nil {
				return nil, err
			}
			key, err := cmp.Or(a.Signer, a.Certificate).publicKey(ctx, c, "")
			return isSignedBy(certificate, key), err
		})
}

func keySize(key crypto.PublicKey) modules.Value {
	if _, size := describeKey(key); size > 0 {
		return size
	}
	return nil
}

func colonHex(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", data), " ", ":") }

func describeName(der []byte) *modules.Map {
	parts := value.NewMap()
	for label, text := range nameParts(der) {
		parts.Set(label, text)
	}
	return parts
}

// describe returns what requests and certificates have in common. Of each extension, it says only whether it is critical.
func describe(key crypto.PublicKey, subject []byte, extensions []pkix.Extension) *modules.Map {
	listed := value.NewMap()
	for _, extension := range extensions {
		listed.Set(extensionName(extension.Id), modules.MapOf("critical", extension.Critical))
	}
	algorithm, _ := describeKey(key)
	return modules.MapOf("key_type", algorithm, "key_size", keySize(key), "subject", describeName(subject), "subject_str", nameText(subject), "extensions", listed)
}

func readCertificate(ctx context.Context, c *modules.Call, a readArgs) (modules.Value, error) {
	certificate, err := a.Certificate.certificate(ctx, c)
	if err != nil {
		return nil, err
	}
	names := value.NewList()
	for _, name := range certificate.DNSNames {
		names.Append("DNS:" + name)
	}
	for _, address := range certificate.IPAddresses {
		names.Append("IP:" + address.String())
	}
	short, long := sha1.Sum(certificate.Raw), sha256.Sum256(certificate.Raw)
	described := describe(certificate.PublicKey, certificate.RawSubject, certificate.Extensions)
	value.Merge(described, modules.MapOf(
		"version", certificate.Version, "serial_number", colonHex(certificate.SerialNumber.Bytes()),
		"fingerprints", modules.MapOf("sha1", colonHex(short[:]), "sha256", colonHex(long[:])),
		"issuer", describeName(certificate.RawIssuer), "issuer_str", nameText(certificate.RawIssuer),
		"not_before", certificate.NotBefore.Format(time.DateTime), "not_after", certificate.NotAfter.Format(time.DateTime),
		"public_key", string(encodePEM(publicKeyBlock, certificate.RawSubjectPublicKeyInfo)),
	), false)
	if names.Len() > 0 {
		value.Merge(described, modules.MapOf("extensions", modules.MapOf("subjectAltName", modules.MapOf("value", names))), false)
	}
	return described, nil
}
