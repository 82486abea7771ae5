package x509

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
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

func (a extensionArgs) extensions(subjectKey any) *extensionList {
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
func (a issuerExtensionArgs) addTo(l *extensionList, ca *x509.Certificate, issuerKey any) {
	l.add("authorityKeyIdentifier", a.AuthorityKeyID, func(items []item) (any, error) { return authorityKeyID(items, ca, issuerKey) })
	l.add("issuerAltName", a.IssuerAltName, each(generalName))
	l.add("authorityInfoAccess", a.AuthorityInfo, each(accessDescription))
	l.add("cRLDistributionPoints", a.CRLPoints, each(func(it item) (asn1.RawValue, error) {
		name, err := generalName(it)
		return sequence(tagged(0, tagged(0, name))), err
	}))
}

// each makes a sequence with one element for each item.
func each[T any](element func(item) (T, error)) func([]item) (any, error) {
	return func(items []item) (any, error) {
		all := make([]T, len(items))
		for i, it := range items {
			var err error
			if all[i], err = element(it); err != nil {
				return nil, err
			}
		}
		return all, nil
	}
}

func compound(class, tag int, parts []asn1.RawValue) asn1.RawValue {
	whole := asn1.RawValue{Class: class, Tag: tag, IsCompound: true}
	for _, part := range parts {
		der, _ := asn1.Marshal(part) // a RawValue always can be
		whole.Bytes = append(whole.Bytes, der...)
	}
	return whole
}

func sequence(parts ...asn1.RawValue) asn1.RawValue {
	return compound(asn1.ClassUniversal, asn1.TagSequence, parts)
}

func tagged(tag int, parts ...asn1.RawValue) asn1.RawValue {
	return compound(asn1.ClassContextSpecific, tag, parts)
}

func primitive(tag int, data []byte) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, Bytes: data}
}

func unexpected(it item) error {
	return fmt.Errorf("%.80q is not supported here", strings.TrimSuffix(it.key+":"+it.text, ":"))
}

func basicConstraints(items []item) (any, error) {
	constraints := struct {
		IsCA       bool `asn1:"optional"`
		PathLength int  `asn1:"optional,default:-1"`
	}{PathLength: -1}
	for _, it := range items {
		err := unexpected(it)
		switch it.key {
		case "ca":
			constraints.IsCA, err = strconv.ParseBool(it.text)
		case "pathlen":
			constraints.PathLength, err = strconv.Atoi(it.text)
		}
		if err != nil {
			return nil, unexpected(it)
		}
	}
	return constraints, nil
}

// keyUsages are in the order of their bits.
var keyUsages = strings.Fields("digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign cRLSign encipherOnly decipherOnly")

func keyUsage(items []item) (any, error) {
	bits := asn1.BitString{Bytes: make([]byte, 2)}
	for _, it := range items {
		at := slices.IndexFunc(keyUsages, func(usage string) bool { return strings.EqualFold(usage, it.key) })
		if at < 0 {
			return nil, unexpected(it)
		}
		bits.Bytes[at/8] |= 0x80 >> (at % 8)
		bits.BitLength = max(bits.BitLength, at+1)
	}
	bits.Bytes = bits.Bytes[:(bits.BitLength+7)/8]
	return bits, nil
}

var purposes = map[string]int{"serverauth": 1, "clientauth": 2, "codesigning": 3, "emailprotection": 4, "timestamping": 8, "ocspsigning": 9, "ipsecike": 17}

func purpose(it item) (id asn1.ObjectIdentifier, err error) {
	if number, known := purposes[it.key]; known {
		return asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, number}, nil
	}
	for part := range strings.SplitSeq(it.key, ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			return nil, unexpected(it)
		}
		id = append(id, number)
	}
	return id, nil
}

var asciiWord = regexp.MustCompile(`^[!-~]+$`)

func generalName(it item) (asn1.RawValue, error) {
	const ipAddress = 7
	if it.key == "ip" || it.key == "ip address" {
		address, err := netip.ParseAddr(it.text)
		return primitive(ipAddress, address.AsSlice()), err
	}
	if it.key == "http" || it.key == "https" {
		it = item{"uri", it.key + ":" + it.text}
	}
	tag, known := map[string]int{"email": 1, "dns": 2, "uri": 6}[it.key]
	if !known || !asciiWord.MatchString(it.text) {
		return asn1.RawValue{}, fmt.Errorf("%w: expected DNS, IP, email or URI, and a name in ASCII", unexpected(it))
	}
	return primitive(tag, []byte(it.text)), nil
}

func accessDescription(it item) (asn1.RawValue, error) {
	method, kind, _ := strings.Cut(it.key, ";")
	number, known := map[string]int{"ocsp": 1, "caissuers": 2}[method]
	if !known {
		return asn1.RawValue{}, unexpected(it)
	}
	if kind == "" { // from a map, as in {OCSP: 'URI:...'}
		kind, it.text, _ = strings.Cut(it.text, ":")
	}
	id, _ := asn1.Marshal(asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 48, number}) // it is valid
	name, err := generalName(item{strings.ToLower(kind), it.text})
	return sequence(asn1.RawValue{FullBytes: id}, name), err
}

func nameConstraints(items []item) (any, error) {
	var subtrees [2][]asn1.RawValue
	for _, it := range items {
		side, kind, _ := strings.Cut(it.key, ";")
		tag := slices.Index([]string{"permitted", "excluded"}, side)
		name, err := generalName(item{kind, it.text})
		if kind == "ip" {
			var network *net.IPNet
			if _, network, err = net.ParseCIDR(it.text); err == nil {
				name.Bytes = slices.Concat([]byte(network.IP), []byte(network.Mask))
			}
		}
		if err != nil || tag < 0 {
			return nil, cmp.Or(err, unexpected(it))
		}
		subtrees[tag] = append(subtrees[tag], sequence(name))
	}
	var sides []asn1.RawValue
	for tag, names := range subtrees {
		if names != nil {
			sides = append(sides, tagged(tag, names...))
		}
	}
	return sides, nil
}

// keyID is the SHA-1 of a public key's bits, as in RFC 5280, 4.2.1.2.
func keyID(key any) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, err = asn1.Unmarshal(der, &info)
	sum := sha1.Sum(info.Key.Bytes)
	return sum[:], err
}

func authorityKeyID(items []item, ca *x509.Certificate, issuerKey any) (any, error) {
	var identifier struct {
		KeyID  []byte        `asn1:"optional,tag:0"`
		Issuer asn1.RawValue `asn1:"optional"`
		Serial *big.Int      `asn1:"optional,tag:2"`
	}
	var err error
	hasKeyID := slices.ContainsFunc(items, func(it item) bool { return it.key == "keyid" })
	for _, it := range items {
		switch {
		case it.key != "keyid" && it.key != "issuer":
			return nil, unexpected(it)
		case it.key == "keyid" && ca != nil && ca.SubjectKeyId != nil:
			identifier.KeyID = ca.SubjectKeyId
		case it.key == "keyid":
			identifier.KeyID, err = keyID(issuerKey)
		case ca != nil && (it.text == "always" || !hasKeyID):
			const directoryName = 4
			identifier.Issuer, identifier.Serial = tagged(1, tagged(directoryName, asn1.RawValue{FullBytes: ca.RawIssuer})), ca.SerialNumber
		}
	}
	return identifier, err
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
