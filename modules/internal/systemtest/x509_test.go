package systemtest

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

const authority = `
/srv/pki/ca.key: {x509.private_key_managed: [algo: ec, keysize: 384, passphrase: "ca's secret", makedirs: true]}
/srv/pki/ca.crt:
  x509.certificate_managed:
    - signing_private_key: /srv/pki/ca.key
    - signing_private_key_passphrase: "ca's secret"
    - subject: 'CN=Shop\, Inc. CA,O=Bücher,C=DE'
    - basicConstraints: critical, CA:true, pathlen:0
    - keyUsage: [critical, cRLSign, keyCertSign]
    - subjectKeyIdentifier: hash
    - nameConstraints: {permitted: ['DNS:shop.example', 'IP:192.0.2.0/24']}
    - days_valid: 3650
    - require: [/srv/pki/ca.key]
`

func testX509(t *testing.T, p *plantest.Project) {
	p.CheckUndo(plantest.Lifecycle{
		SLS:    "/srv/undone.pem: {x509.pem_managed: [text: '-----BEGIN PRIVATE KEY----- AAEC -----END PRIVATE KEY-----']}",
		Undoes: "x509.pem_managed",
	})
	passes := p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		Undoes: "x509.private_key_managed x509.csr_managed x509.certificate_managed",
		SLS: authority + `
/srv/pki/www.key: {x509.private_key_managed: [bits: 2048, user: ops]}
/srv/pki/www.csr: {x509.csr_managed: [private_key: /srv/pki/www.key, CN: www, subjectAltName: 'DNS:www.shop.example, IP:192.0.2.1']}
/srv/pki/www.crt:
  x509.certificate_managed:
    - signing_private_key: /srv/pki/ca.key
    - signing_private_key_passphrase: "ca's secret"
    - signing_cert: /srv/pki/ca.crt
    - csr: /srv/pki/www.csr
    - extendedKeyUsage: serverAuth
    - authorityKeyIdentifier: keyid,issuer:always
    - authorityInfoAccess: OCSP;URI:http://ocsp.shop.example
    - crlDistributionPoints: URI:http://shop.example/ca.crl
    - append_certs: /srv/pki/ca.crt
    - require: [/srv/pki/ca.crt]
/srv/pki/ed.key: {x509.private_key_managed: [algo: ed25519]}
/srv/pki/ed.der: {x509.certificate_managed: [signing_private_key: /srv/pki/ed.key, CN: ed, encoding: der]}`,
		Verify: `cd /srv/pki; openssl verify -CAfile ca.crt -purpose sslserver -verify_hostname www.shop.example -verify_ip 192.0.2.1 www.crt
			test "$(openssl x509 -in www.crt -noout -pubkey)" = "$(openssl pkey -in www.key -pubout)"; test "$(grep -c BEGIN www.crt)" = 2
			test "$(openssl x509 -in www.crt -noout -text | grep -c -e 'OCSP - URI:http://ocsp' -e URI:http://shop.example/ca.crl -e serial:)" = 3
			openssl req -in www.csr -verify -noout; openssl x509 -inform DER -in ed.der -noout -text | grep -q ED25519
			grep -q ENCRYPTED ca.key; test "$(stat -c '%U %a' www.key)" = 'ops 400'; test "$(ls -A | wc -l)" = 7`,
		Drift: "chmod 644 /srv/pki/www.key; rm /srv/pki/ca.key",
	})
	statetest.Changes(t, passes.Mended, map[string]string{
		"/srv/pki/www.key": "{'mode': '0400'}", "/srv/pki/www.csr": "{}", "/srv/pki/ca.key": "{'created': '/srv/pki/ca.key'}",
		"/srv/pki/ca.crt": "{'private_key': True, 'extensions': {'added': [], 'changed': ['subjectKeyIdentifier'], 'removed': []}}",
	})
	statetest.Calls(t, p, [][]string{
		{"x509.verify_signature", "/srv/pki/www.crt", "/srv/pki/ca.crt", "True"},
		{"x509.verify_private_key", "/srv/pki/ed.key", "/srv/pki/www.crt", "False"},
		{"x509.will_expire", "/srv/pki/www.crt", "366", "{'cn': 'www', 'will_expire': True, 'path': '/srv/pki/www.crt'}"},
	}...)
}

func testX509Renewal(t *testing.T, p *plantest.Project) {
	p.Sh(`mkdir /srv/tls; cd /srv/tls; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt -subj /CN=old -days 5 -config /dev/null 2>/dev/null
		cat key crt >both; cp key locked; cp key before; echo text >other`)
	states := p.Apply(`
/srv/tls/crt: {x509.certificate_managed: [signing_private_key: /srv/tls/key, CN: new, subjectAltName: ['DNS:new.example']]}
/srv/tls/locked: {x509.private_key_managed: [algo: ec, passphrase: first-secret]}
wrong: {x509.private_key_managed: [name: /srv/tls/locked, algo: ec, passphrase: second-secret]}
/srv/tls/other: x509.private_key_managed
/srv/tls/both: {x509.certificate_managed: [signing_private_key: /srv/tls/both, CN: new]}
/srv/tls/bad: {x509.certificate_managed: [signing_private_key: /srv/tls/key, keyUsage: nonsense]}
/srv/tls/remote: {x509.certificate_managed: [ca_server: ca, signing_policy: www]}
/srv/tls/pem: {x509.pem_managed: [text: '-----BEGIN PRIVATE KEY----- AAEC AwQF -----END PRIVATE KEY-----']}`)
	statetest.Refused(t, states, map[string]string{
		"wrong": "passphrase is missing or wrong", "/srv/tls/other": "not a private key", "/srv/tls/both": "holds a private key", "/srv/tls/bad": "nonsense", "/srv/tls/remote": "not supported",
	})
	statetest.Changes(t, states, map[string]string{"/srv/tls/locked": "{'passphrase': True}"})
	if renewed := states["/srv/tls/crt"]; renewed.Change("subject_name") != "CN=new" || !renewed.Changes.Has("expiration") {
		t.Errorf("the renewal reports %v", renewed)
	}
	wantOutput(t, p, `cd /srv/tls; openssl pkey -in locked -passin pass:first-secret | cmp - before; openssl x509 -in crt -checkend 31000000; stat -c %a pem; sed -n 2p pem`,
		"Certificate will not expire\n400\nAAECAwQF")
}
