package x509

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// moment is a time in UTC, such as "2030-01-31 12:00:00".
type moment struct{ time.Time }

func (m *moment) DecodeArg(v modules.Value, _ modules.Origin) (err error) {
	m.Time, err = time.Parse(time.DateTime, value.Str(v))
	return err
}

// serial is a number, or hex digits with or without colons.
type serial struct{ *big.Int }

func (s *serial) DecodeArg(v modules.Value, _ modules.Origin) error {
	base := 10
	if _, isText := v.(string); isText {
		base = 16
	}
	if s.Int, _ = new(big.Int).SetString(strings.ReplaceAll(value.Str(v), ":", ""), base); s.Int == nil || s.Sign() <= 0 {
		return errors.New("expected a positive number, or hex digits")
	}
	return nil
}

type certificateArgs struct {
	SigningKey        material `salt:"signing_private_key" help:"The path of the key that signs, on the host. It is required."`
	SigningPassphrase string   `salt:"signing_private_key_passphrase,secret" help:"That key's passphrase."`
	SigningCert       material `salt:"signing_cert" help:"The issuer's certificate: a path on the host, or PEM text. Without it, the certificate signs itself."`
	PrivateKey        material `salt:"private_key" help:"With signing_cert, the path of the key that the certificate is for."`
	Passphrase        string   `salt:"private_key_passphrase,secret,alias=public_key_passphrase" help:"That key's passphrase."`
	PublicKey         material `salt:"public_key" help:"Instead of private_key: a path, or PEM text."`
	Request           material `salt:"csr" help:"Instead of private_key: a request. Its extensions are taken over, and its subject if none is given."`
	Serial            serial   `salt:"serial_number" help:"By default, a random one."`
	NotBefore         moment   `salt:"not_before" help:"A time in UTC, such as '2030-01-31 12:00:00'. By default, now."`
	NotAfter          moment   `salt:"not_after" help:"The same for its end, instead of days_valid."`
	DaysValid         int      `salt:"days_valid" default:"365" help:"How long a new certificate lasts."`
	AppendCerts       []string `salt:"append_certs" help:"Certificates that follow it in the file: paths on the host, or PEM text."`
	CAServer          string   `salt:"ca_server" help:"Not supported, as no host signs for another."`
	Policy            string   `salt:"signing_policy" help:"Not supported."`
	profileArgs
	issuerExtensionArgs
}

func (a certificateArgs) check() error {
	switch {
	case a.CAServer != "" || a.Policy != "":
		return errors.New("ca_server and signing_policy are not supported. Sign on the CA's host with x509.create_certificate and a csr, or give signing_private_key and signing_cert")
	case a.SigningKey == "":
		return errors.New("signing_private_key is required")
	case a.SigningCert != "" && a.PrivateKey+a.PublicKey+a.Request == "":
		return errors.New("with signing_cert, one of private_key, public_key and csr must say which key the certificate is for")
	case a.DaysValid < 1 || a.DaysValid > 100*366:
		return errors.New("days_valid must be from one day to 100 years")
	}
	for _, other := range a.AppendCerts {
		if err := new(material).DecodeArg(other, modules.Origin{}); err != nil {
			return fmt.Errorf("append_certs: %w", err)
		}
	}
	extensions := &extensionList{}
	a.addTo(extensions, nil, standInKey)
	return cmp.Or(extensions.err, a.profileArgs.check())
}

func (a certificateArgs) probes() []modules.Probe {
	probes := slices.Concat([]modules.Probe{clockProbe}, a.SigningKey.probes(a.SigningPassphrase), a.SigningCert.probes(""),
		a.PrivateKey.probes(a.Passphrase), a.PublicKey.probes(a.Passphrase), a.Request.probes(""))
	for _, other := range a.AppendCerts {
		probes = append(probes, material(other).probes("")...)
	}
	return probes
}

// draft is a certificate that is not yet signed.
type draft struct {
	*x509.Certificate
	// issuer has only a name and a key, so that Go adds no extensions of its own.
	issuer *x509.Certificate
	signer hostKey
}

func (a certificateArgs) request(ctx context.Context, c *modules.Call) (*x509.CertificateRequest, error) {
	if a.Request == "" {
		return &x509.CertificateRequest{}, nil
	}
	found, err := a.Request.load(ctx, c, "")
	if err != nil {
		return nil, err
	}
	request, err := found.request()
	if err != nil {
		return nil, err
	}
	return request, request.CheckSignature()
}

func (a certificateArgs) draft(ctx context.Context, c *modules.Call) (d draft, err error) {
	if d.signer, err = a.SigningKey.signer(ctx, c, a.SigningPassphrase); err != nil {
		return d, err
	}
	request, err := a.request(ctx, c)
	if err != nil {
		return d, err
	}
	d.Certificate = &x509.Certificate{PublicKey: d.signer.public, RawSubject: request.RawSubject, SignatureAlgorithm: a.signatureAlgorithm(d.signer)}
	if a.Request == "" || a.parts() != nil {
		if d.RawSubject, err = a.subject(); err != nil {
			return d, err
		}
	}
	d.issuer = &x509.Certificate{RawSubject: d.RawSubject, PublicKey: d.signer.public}
	var ca *x509.Certificate
	if a.SigningCert != "" {
		if ca, err = a.SigningCert.certificate(ctx, c); err != nil {
			return d, err
		}
		if d.issuer.RawSubject = ca.RawSubject; !sameKey(d.signer.public, ca.PublicKey) {
			return d, fmt.Errorf("The signing key %s does not belong to signing_cert", a.SigningKey)
		}
		if d.PublicKey = request.PublicKey; a.PrivateKey+a.PublicKey != "" {
			if d.PublicKey, err = cmp.Or(a.PrivateKey, a.PublicKey).publicKey(ctx, c, a.Passphrase); err != nil {
				return d, err
			}
		}
	}
	extensions := a.extensions(d.PublicKey)
	a.addTo(extensions, ca, d.signer.public)
	for _, asked := range request.Extensions {
		if slices.Contains(requestable, extensionName(asked.Id)) && indexOf(extensions.all, asked.Id) < 0 {
			extensions.all = append(extensions.all, asked)
		}
	}
	d.ExtraExtensions = extensions.all
	return d, extensions.err
}

func (a certificateArgs) chain(ctx context.Context, c *modules.Call) (ders [][]byte, err error) {
	for _, other := range a.AppendCerts {
		found, err := material(other).load(ctx, c, "")
		if err == nil {
			_, err = found.certificate()
		}
		if err != nil {
			return nil, err
		}
		ders = append(ders, found.all(certificateBlock)...)
	}
	return ders, nil
}

var serialProbe = modules.Probe{Name: "x509.serial", Script: needOpenSSL + "openssl rand -hex 19"}

// issue returns a new certificate, and then those of append_certs.
func (a certificateArgs) issue(ctx context.Context, c *modules.Call) ([][]byte, error) {
	if _, err := c.Host.Look(ctx, append(a.probes(), serialProbe)...); err != nil {
		return nil, err
	}
	d, err := a.draft(ctx, c)
	if err != nil {
		return nil, err
	}
	chain, err := a.chain(ctx, c)
	if err != nil {
		return nil, err
	}
	now, err := hostTime(ctx, c)
	if err != nil {
		return nil, err
	}
	if a.Serial.Int == nil {
		digits, err := hostcmd.Ask(ctx, c, serialProbe)
		if err = cmp.Or(err, a.Serial.DecodeArg(strings.TrimSpace(digits), modules.Origin{})); err != nil {
			return nil, err
		}
	}
	d.SerialNumber, d.NotBefore, d.NotAfter = a.Serial.Int, cmp.Or(a.NotBefore.Time, now), cmp.Or(a.NotAfter.Time, now.AddDate(0, 0, a.DaysValid))
	der, err := x509.CreateCertificate(nil, d.Certificate, d.issuer, d.PublicKey, d.signer) // the host has the randomness
	return append([][]byte{der}, chain...), err
}

type certificateStateArgs struct {
	nameArgs
	DaysRemaining int `salt:"days_remaining" default:"90" help:"Renew it if it expires within this many days."`
	certificateArgs
	Encoding encoding `salt:"encoding" default:"pem" help:"pem or der."`
	fileArgs
}

func (a certificateStateArgs) Validate() error {
	if a.Encoding == formatDER && a.AppendCerts != nil {
		return errors.New("a file in der holds one certificate, so append_certs needs pem")
	}
	return cmp.Or(a.nameArgs.Validate(), a.check())
}

// isSignedBy does not ask whether the key may sign certificates.
func isSignedBy(certificate *x509.Certificate, key crypto.PublicKey) bool {
	return (&x509.Certificate{PublicKey: key}).CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

// compare returns the changes that call for a new certificate.
func (a certificateStateArgs) compare(ctx context.Context, c *modules.Call, current *x509.Certificate) (*modules.Map, error) {
	d, err := a.draft(ctx, c)
	if err != nil {
		return nil, err
	}
	now, err := hostTime(ctx, c)
	changes := value.NewMap()
	note := func(differs bool, key string, v modules.Value) {
		if differs {
			changes.Set(key, v)
		}
	}
	// With a fixed end, a new certificate would expire just as soon.
	note(a.NotAfter.IsZero() && current.NotAfter.Before(now.AddDate(0, 0, a.DaysRemaining)), "expiration", true)
	note(!a.NotAfter.IsZero() && !a.NotAfter.Equal(current.NotAfter), "not_after", a.NotAfter.Format(time.DateTime))
	note(!a.NotBefore.IsZero() && !a.NotBefore.Equal(current.NotBefore), "not_before", a.NotBefore.Format(time.DateTime))
	note(!slices.Contains([]string{"", a.Digest}, digestOf(current.SignatureAlgorithm)), "digest", a.Digest)
	if a.Serial.Int != nil {
		note(a.Serial.Cmp(current.SerialNumber) != 0, "serial_number", value.Integer(a.Serial.Int))
	}
	note(!sameKey(d.PublicKey, current.PublicKey), "private_key", true)
	note(a.SigningCert != "" && !isSignedBy(current, d.signer.public), "signing_private_key", true)
	note(nameText(d.RawSubject) != nameText(current.RawSubject), "subject_name", nameText(d.RawSubject))
	note(nameText(d.issuer.RawSubject) != nameText(current.RawIssuer), "issuer_name", nameText(d.issuer.RawSubject))
	compareExtensions(changes, current.Extensions, d.ExtraExtensions)
	return changes, err
}

func certificateManaged(ctx context.Context, c *modules.Call, a certificateStateArgs) (modules.Decision, error) {
	if a.NotAfter.IsZero() && a.DaysRemaining >= a.DaysValid {
		c.Log(modules.Warning, fmt.Sprintf("Each run renews %s, because days_valid (%d) is not more than days_remaining (%d).", a.Name, a.DaysValid, a.DaysRemaining))
	}
	t, err := a.look(ctx, c, a.Name, "certificate", append(a.probes(), material(a.Name).probes("")...)...)
	if err != nil {
		return modules.Decision{}, err
	}
	issue := func(ctx context.Context) (hostfile.Change, error) {
		ders, err := a.issue(ctx, c)
		if err != nil {
			return hostfile.Change{}, err
		}
		return hostfile.Change{Data: a.Encoding.encode(certificateBlock, ders...)}, nil
	}
	if !t.old.Exists() {
		return t.decision(c, modules.MapOf("created", a.Name), issue)
	}
	found, err := t.current(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	current, unreadable := found.certificate()
	if unreadable != nil {
		return t.decision(c, modules.MapOf("replaced", a.Name), issue)
	}
	changes, err := a.compare(ctx, c, current)
	if err != nil {
		return modules.Decision{}, err
	}
	chain, err := a.chain(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if changes.Len() == 0 { // the certificate stays, in a file that may be written anew
		issue = func(context.Context) (hostfile.Change, error) {
			return hostfile.Change{Data: a.Encoding.encode(certificateBlock, append([][]byte{current.Raw}, chain...)...)}, nil
		}
	}
	if found.kind != string(a.Encoding) {
		changes.Set("encoding", string(a.Encoding))
	}
	if !slices.EqualFunc(found.all(certificateBlock)[1:], chain, bytes.Equal) {
		changes.Set("additional_certs", true)
	}
	return t.decision(c, changes, issue)
}
