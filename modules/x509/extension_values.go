package x509

import (
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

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
func keyID(key crypto.PublicKey) ([]byte, error) {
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

func authorityKeyID(items []item, ca *x509.Certificate, issuerKey crypto.PublicKey) (any, error) {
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
