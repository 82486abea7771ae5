package login

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

// Up to this many hashed lines, testing them all is cheaper than a wrong guess at the key's type.
const fewHashedLines = 200

var (
	defaultHostKeyAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	allHostKeyAlgorithms = slices.Concat(defaultHostKeyAlgorithms, insecure.HostKeys)
)

// A hostKeyCheck decides whether one attempt has reached the right machine.
type hostKeyCheck struct {
	*attempt
	// name is the host as known_hosts spells it.
	name        string
	files       []*knownHostsFile
	authorities []*knownKey
	revokedKeys map[string]bool
}

func (a *attempt) newHostKeyCheck() (*hostKeyCheck, *Error) {
	c := &hostKeyCheck{attempt: a, name: cmp.Or(a.HostKeyAlias, a.HostName)}
	if a.HostKeyAlias == "" && a.Port != 22 {
		c.name = fmt.Sprintf("[%s]:%d", a.HostName, a.Port)
	}
	// Such a name would add a pattern, or a line, to known_hosts.
	if sshconfig.IsPattern(c.name) || printable(c.name) != c.name || strings.ContainsAny(c.name, " ,#|") {
		return nil, failed(Config, nil, "%q is not a host's name or address", c.name)
	}
	for i, path := range slices.Concat(a.UserKnownHostsFiles, a.GlobalKnownHostsFiles) {
		file := a.knownHosts.get(path, func() *knownHostsFile { return readKnownHosts(path) })
		if outOfFiles(file.err) != nil {
			a.knownHosts.entries.Delete(path) // the next login may have better luck
		}
		// Passing over the user's file could make a changed key look like a new one.
		if file.err != nil && i < len(a.UserKnownHostsFiles) {
			return nil, cmp.Or(outOfFiles(file.err), failed(Config, file.err, "cannot read the known host keys: %v", file.err))
		}
		c.files, c.authorities = append(c.files, file), append(c.authorities, covering(file.authorities, c.name)...)
		if len(c.authorities) == 0 {
			c.authorities = covering(file.authorities, c.bareName())
		}
	}
	if path := a.RevokedHostKeys; path != "" {
		revoked := a.revocations.get(path, func() revocations { return readRevocations(path) })
		if revoked.err != nil {
			return nil, failed(Config, revoked.err, "SSH configuration: RevokedHostKeys: %v; if ssh can read that file, %s", revoked.err, useOwnSSH)
		}
		c.revokedKeys = revoked.keys
	}
	return c, nil
}

// bareName is what certificates name, and what ssh also accepts a key under for any port.
func (c *hostKeyCheck) bareName() string { return cmp.Or(c.HostKeyAlias, c.HostName) }

// algorithms asks for a certificate first only if an authority is known, and then
// for the kinds of key that are on record. The others follow, so that a host that
// has none of those can be shown to have changed.
func (c *hostKeyCheck) algorithms() []string {
	known := c.hostKeyTypes
	if known == nil {
		for _, file := range c.files {
			known = append(known, keyTypes(file.keysOf(c.name, len(file.hashed) <= fewHashedLines))...)
		}
	}
	rank := func(algorithm string) int {
		switch isCertificate := strings.Contains(algorithm, "-cert-"); {
		case isCertificate && len(c.authorities) > 0 && c.hostKeyTypes == nil:
			return 0
		case isCertificate:
			return 3
		case slices.Contains(known, algorithm), strings.HasPrefix(algorithm, "rsa-sha2-") && slices.Contains(known, ssh.KeyAlgoRSA):
			return 1
		}
		return 2
	}
	algorithms := slices.Clone(c.HostKeyAlgorithms.Apply(defaultHostKeyAlgorithms, allHostKeyAlgorithms))
	slices.SortStableFunc(algorithms, func(x, y string) int { return rank(x) - rank(y) })
	return algorithms
}

func keyTypes(keys []*knownKey) (types []string) {
	for _, k := range keys {
		types = append(types, k.keyType)
	}
	return types
}

func (c *hostKeyCheck) verify(_ string, _ net.Addr, key ssh.PublicKey) error {
	if c.NoHostAuthenticationForLocalhost && c.isLocal() {
		return nil
	}
	certificate, isCertificate := key.(*ssh.Certificate)
	if isCertificate {
		key = certificate.Key
	}
	if c.isRevoked(key) || (isCertificate && (c.isRevoked(certificate.SignatureKey) || c.isRevoked(certificate))) {
		return failed(HostKey, nil, "the host key of %s (%s), or the authority that signed it, is marked as revoked; give the host a new key", c.name, describeKey(key))
	}
	var aside string
	if isCertificate {
		err := c.checkCertificate(certificate)
		if err == nil {
			return nil
		}
		aside = " (its certificate does not count: " + printable(strings.TrimPrefix(err.Error(), "ssh: ")) + ")"
	}
	if c.isListed(c.name, key) {
		return nil
	}
	if failure := c.judgeUnlisted(key, aside); failure != nil {
		return failure
	}
	return nil
}

func (c *hostKeyCheck) isLocal() bool {
	address, err := netip.ParseAddr(c.HostName)
	return c.jump == nil && c.ProxyCommand == "" && (c.HostName == "localhost" || (err == nil && address.IsLoopback()))
}

// isRevoked does not look at a line's host names: a stolen key is stolen everywhere.
func (c *hostKeyCheck) isRevoked(key ssh.PublicKey) bool {
	encoded := encodeKey(key)
	return c.revokedKeys[encoded] || slices.ContainsFunc(c.files, func(file *knownHostsFile) bool {
		return slices.ContainsFunc(file.revoked, func(k *knownKey) bool { return k.key == encoded })
	})
}

func (c *hostKeyCheck) isListed(name string, key ssh.PublicKey) bool {
	encoded := encodeKey(key)
	return slices.ContainsFunc(c.files, func(file *knownHostsFile) bool { return file.lists(name, encoded) })
}

func (c *hostKeyCheck) checkCertificate(certificate *ssh.Certificate) error {
	signer := encodeKey(certificate.SignatureKey)
	switch {
	case certificate.CertType != ssh.HostCert:
		return errors.New("it is a user's certificate")
	case !slices.ContainsFunc(c.authorities, func(k *knownKey) bool { return k.key == signer }):
		return errors.New("no @cert-authority line has the key that signed it")
	}
	return new(ssh.CertChecker).CheckCert(c.bareName(), certificate)
}

func (c *hostKeyCheck) judgeUnlisted(key ssh.PublicKey, aside string) *Error {
	var known []*knownKey
	for _, file := range c.files {
		known = append(known, file.keysOf(c.name, true)...)
	}
	switch {
	case len(known) > 0:
		if types := keyTypes(known); !slices.Contains(types, key.Type()) {
			c.betterHostKeyTypes = types
		}
		return c.changed(key, known, aside)
	case c.name != c.bareName() && c.isListed(c.bareName(), key):
		return nil
	case !c.acceptNewHostKeys && c.StrictHostKeyChecking != "no" && c.StrictHostKeyChecking != "accept-new":
		return failed(HostKey, nil, "the host key of %s is unknown%s: it shows %s, which is not in %s; if that is the right key, run again with --accept-new-host-keys",
			c.name, aside, describeKey(key), cmp.Or(append(slices.Clip(c.UserKnownHostsFiles), "any known_hosts file")...))
	case len(c.UserKnownHostsFiles) == 0 || c.files[0].path == os.DevNull || c.files[0].path == "/dev/null":
		return nil
	}
	conflict, err := c.files[0].record(c.name, key, c.HashKnownHosts)
	switch {
	case conflict != nil:
		return c.changed(key, conflict, aside)
	case err != nil && c.acceptNewHostKeys: // by its own settings, ssh would go on
		return failed(Config, err, "cannot record the host key of %s: %v", c.name, err)
	}
	return nil
}

func (c *hostKeyCheck) changed(key ssh.PublicKey, known []*knownKey, aside string) *Error {
	old := known[max(slices.Index(keyTypes(known), key.Type()), 0)]
	return failed(HostKey, nil, "the host key of %s has changed%s: it shows %s, but %s; someone may be intercepting the connection. If the host was reinstalled, remove the old key with: %s",
		c.name, aside, describeKey(key), old, shell.Join("ssh-keygen", "-R", c.name, "-f", old.file))
}
