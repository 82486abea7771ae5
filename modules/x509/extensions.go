package x509

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// setting is the value of an extension: text as in openssl's configuration, a list or a map.
type setting struct {
	given, critical bool
	items           []item
}

// item is a word such as serverAuth, or a pair such as DNS:example.com.
type item struct{ key, text string }

func (s *setting) DecodeArg(v modules.Value, _ modules.Origin) error {
	s.given = true
	if text, isText := v.(string); isText {
		v = value.Strings(strings.Split(text, ","))
	}
	s.add("", v)
	return nil
}

// add flattens a value. The keys of nested maps are joined as openssl joins them: "permitted;DNS".
func (s *setting) add(prefix string, v modules.Value) {
	switch v := v.(type) {
	case *modules.List:
		for _, inner := range v.Items {
			s.add(prefix, inner)
		}
	case *modules.Map:
		for key, inner := range v.All() {
			switch inner.(type) {
			case *modules.List, *modules.Map:
				s.add(prefix+value.Str(key)+";", inner)
			default:
				s.add(prefix, value.Str(key)+":"+value.Str(inner))
			}
		}
	default:
		key, text, _ := strings.Cut(strings.TrimSpace(value.Str(v)), ":")
		// Salt's older module took "critical CA:true", without a comma.
		if rest, isCritical := strings.CutPrefix(key, "critical"); isCritical {
			s.critical, key = rest != "" || !strings.EqualFold(text, "false"), rest
		}
		if key = strings.TrimSpace(key); key != "" {
			s.items = append(s.items, item{strings.ToLower(prefix + key), strings.TrimSpace(text)})
		}
	}
}

type extensionArgs struct {
	BasicConstraints setting `salt:"basicConstraints" help:"Such as 'critical, CA:true, pathlen:0'."`
	KeyUsage         setting `salt:"keyUsage" help:"Such as 'critical, digitalSignature, keyEncipherment'."`
	ExtendedKeyUsage setting `salt:"extendedKeyUsage" help:"Such as 'serverAuth, clientAuth'."`
	SubjectKeyID     setting `salt:"subjectKeyIdentifier" help:"hash, or bytes in hex."`
	SubjectAltName   setting `salt:"subjectAltName" help:"Names such as 'DNS:example.com, IP:192.0.2.1', also email and URI."`
	NameConstraints  setting `salt:"nameConstraints" help:"Such as 'critical, permitted;DNS:example.com'."`
}

type issuerExtensionArgs struct {
	AuthorityKeyID setting `salt:"authorityKeyIdentifier" help:"Such as 'keyid' or 'keyid, issuer:always'."`
	IssuerAltName  setting `salt:"issuerAltName" help:"Names, as for subjectAltName."`
	AuthorityInfo  setting `salt:"authorityInfoAccess" help:"Such as 'OCSP;URI:http://ocsp.example.com', also caIssuers."`
	CRLPoints      setting `salt:"crlDistributionPoints" help:"Such as 'URI:http://example.com/ca.crl'."`
}

var extensionIDs = map[string]asn1.ObjectIdentifier{
	"basicConstraints": {2, 5, 29, 19}, "keyUsage": {2, 5, 29, 15}, "extendedKeyUsage": {2, 5, 29, 37}, "subjectKeyIdentifier": {2, 5, 29, 14},
	"subjectAltName": {2, 5, 29, 17}, "nameConstraints": {2, 5, 29, 30}, "authorityKeyIdentifier": {2, 5, 29, 35}, "issuerAltName": {2, 5, 29, 18},
	"authorityInfoAccess": {1, 3, 6, 1, 5, 5, 7, 1, 1}, "cRLDistributionPoints": {2, 5, 29, 31},
}

// requestable are the extensions that a certificate takes over from a request. The others speak of the issuer.
var requestable = strings.Fields("basicConstraints keyUsage extendedKeyUsage subjectKeyIdentifier subjectAltName nameConstraints")

func extensionName(id asn1.ObjectIdentifier) string {
	for name, known := range extensionIDs {
		if known.Equal(id) {
			return name
		}
	}
	return id.String()
}

// extensionList collects extensions, and the first fault in them.
type extensionList struct {
	all []pkix.Extension
	err error
}

// add encodes a setting, if it is given. structure returns what encoding/asn1 marshals.
func (l *extensionList) add(name string, s setting, structure func([]item) (any, error)) {
	if !s.given || l.err != nil {
		return
	}
	built, err := structure(s.items)
	if len(s.items) == 0 {
		err = errors.New("it is empty")
	}
	extension := pkix.Extension{Id: extensionIDs[name], Critical: s.critical}
	if err == nil {
		extension.Value, err = asn1.Marshal(built)
	}
	if l.all = append(l.all, extension); err != nil {
		l.err = fmt.Errorf("%s: %w", name, err)
	}
}

func (a extensionArgs) extensions(subjectKey crypto.PublicKey) *extensionList {
	l := &extensionList{}
	l.add("basicConstraints", a.BasicConstraints, basicConstraints)
	l.add("keyUsage", a.KeyUsage, keyUsage)
	l.add("extendedKeyUsage", a.ExtendedKeyUsage, each(purpose))
	l.add("subjectKeyIdentifier", a.SubjectKeyID, func(items []item) (any, error) {
		if len(items) != 1 || items[0].key == "hash" {
			return keyID(subjectKey)
		}
		return hex.DecodeString(strings.ReplaceAll(items[0].key+items[0].text, ":", ""))
	})
	l.add("subjectAltName", a.SubjectAltName, each(generalName))
	l.add("nameConstraints", a.NameConstraints, nameConstraints)
	return l
}

// addTo adds the extensions that speak of the issuer. ca is nil for a certificate that signs itself.
func (a issuerExtensionArgs) addTo(l *extensionList, ca *x509.Certificate, issuerKey crypto.PublicKey) {
	l.add("authorityKeyIdentifier", a.AuthorityKeyID, func(items []item) (any, error) { return authorityKeyID(items, ca, issuerKey) })
	l.add("issuerAltName", a.IssuerAltName, each(generalName))
	l.add("authorityInfoAccess", a.AuthorityInfo, each(accessDescription))
	l.add("cRLDistributionPoints", a.CRLPoints, each(func(it item) (asn1.RawValue, error) {
		name, err := generalName(it)
		return sequence(tagged(0, tagged(0, name))), err
	}))
}

// compareExtensions notes in changes how the extensions differ.
func compareExtensions(changes *modules.Map, current, wanted []pkix.Extension) {
	added, changed, removed := value.NewList(), value.NewList(), value.NewList()
	for _, want := range wanted {
		switch at := indexOf(current, want.Id); {
		case at < 0:
			added.Append(extensionName(want.Id))
		case current[at].Critical != want.Critical || !bytes.Equal(current[at].Value, want.Value):
			changed.Append(extensionName(want.Id))
		}
	}
	for _, have := range current {
		if indexOf(wanted, have.Id) < 0 {
			removed.Append(extensionName(have.Id))
		}
	}
	if added.Len()+changed.Len()+removed.Len() > 0 {
		changes.Set("extensions", modules.MapOf("added", added, "changed", changed, "removed", removed))
	}
}

func indexOf(extensions []pkix.Extension, id asn1.ObjectIdentifier) int {
	return slices.IndexFunc(extensions, func(e pkix.Extension) bool { return e.Id.Equal(id) })
}
