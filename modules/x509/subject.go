package x509

import (
	"cmp"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type subjectArgs struct {
	Subject      modules.Value `salt:"subject" help:"The whole subject: text such as CN=www,O=Shop, a list of such parts from the widest on, or a map."`
	Country      string        `salt:"C,alias=countryName" help:"The country, in two letters."`
	State        string        `salt:"ST,alias=SP,alias=stateOrProvinceName" help:"The state or province."`
	Locality     string        `salt:"L,alias=localityName" help:"The town."`
	Street       string        `salt:"STREET,alias=streetAddress" help:"The street."`
	Organization string        `salt:"O,alias=organizationName" help:"The organization."`
	Unit         string        `salt:"OU,alias=organizationUnitName" help:"The unit of the organization."`
	CommonName   string        `salt:"CN,alias=commonName" help:"The common name."`
	Mail         string        `salt:"MAIL,alias=Email,alias=emailAddress" help:"The mail address."`
	Surname      string        `salt:"SN,alias=surname" help:"The surname."`
	GivenName    string        `salt:"GN,alias=givenName" help:"The given name."`
	UserID       string        `salt:"UID,alias=userId" help:"The user's ID."`
	Serial       string        `salt:"SERIALNUMBER,alias=serialNumber" help:"The subject's own serial number."`
}

// attribute is a part of a name, and the type of ASN.1 string that holds it.
type attribute struct {
	name string
	id   asn1.ObjectIdentifier
	tag  int
}

// attributes are in the order that Salt gives a subject.
var attributes = []attribute{
	{"C", []int{2, 5, 4, 6}, asn1.TagPrintableString},
	{"ST", []int{2, 5, 4, 8}, asn1.TagUTF8String},
	{"L", []int{2, 5, 4, 7}, asn1.TagUTF8String},
	{"STREET", []int{2, 5, 4, 9}, asn1.TagUTF8String},
	{"O", []int{2, 5, 4, 10}, asn1.TagUTF8String},
	{"OU", []int{2, 5, 4, 11}, asn1.TagUTF8String},
	{"CN", []int{2, 5, 4, 3}, asn1.TagUTF8String},
	{"MAIL", []int{1, 2, 840, 113549, 1, 9, 1}, asn1.TagIA5String},
	{"SN", []int{2, 5, 4, 4}, asn1.TagUTF8String},
	{"GN", []int{2, 5, 4, 42}, asn1.TagUTF8String},
	{"UID", []int{0, 9, 2342, 19200300, 100, 1, 1}, asn1.TagUTF8String},
	{"SERIALNUMBER", []int{2, 5, 4, 5}, asn1.TagPrintableString},
	{"DC", []int{0, 9, 2342, 19200300, 100, 1, 25}, asn1.TagIA5String},
}

var (
	namePart    = regexp.MustCompile(`(?:\\.|[^,\\])+`)
	nameEscape  = regexp.MustCompile(`\\(.)`)
	nameSpecial = regexp.MustCompile(`[,+"\\<>;]`)
)

// parts returns the subject as NAME=text, from the widest part on.
func (a subjectArgs) parts() []string {
	var parts []string
	switch subject := a.Subject.(type) {
	case string:
		for _, part := range slices.Backward(namePart.FindAllString(subject, -1)) {
			parts = append(parts, nameEscape.ReplaceAllString(part, "$1"))
		}
	case *modules.List:
		for _, part := range subject.Items {
			parts = append(parts, nameEscape.ReplaceAllString(value.Str(part), "$1"))
		}
	case *modules.Map:
		for name, text := range subject.All() {
			parts = append(parts, value.Str(name)+"="+value.Str(text))
		}
		slices.SortStableFunc(parts, func(a, b string) int { return cmp.Compare(attributeOf(a), attributeOf(b)) })
	default:
		for i, text := range []string{a.Country, a.State, a.Locality, a.Street, a.Organization, a.Unit, a.CommonName, a.Mail, a.Surname, a.GivenName, a.UserID, a.Serial} {
			if text != "" {
				parts = append(parts, attributes[i].name+"="+text)
			}
		}
	}
	return parts
}

// attributeOf returns the place in attributes of NAME=text, or -1.
func attributeOf(part string) int {
	name, _, _ := strings.Cut(part, "=")
	return slices.IndexFunc(attributes, func(known attribute) bool { return strings.EqualFold(known.name, strings.TrimSpace(name)) })
}

// subject returns the name in DER.
func (a subjectArgs) subject() ([]byte, error) {
	name := pkix.RDNSequence{}
	for _, part := range a.parts() {
		_, text, _ := strings.Cut(part, "=")
		at := attributeOf(part)
		if at < 0 || text == "" || (attributes[at].name == "C" && len(text) != 2) {
			return nil, fmt.Errorf("%.80q cannot be a part of a subject", part)
		}
		name = append(name, pkix.RelativeDistinguishedNameSET{{Type: attributes[at].id, Value: asn1.RawValue{Tag: attributes[at].tag, Bytes: []byte(text)}}})
	}
	der, err := asn1.Marshal(name)
	if err == nil {
		_, err = asn1.Unmarshal(der, &pkix.RDNSequence{}) // finds characters that a part's type of string cannot hold
	}
	return der, err
}

// nameParts yields the names and texts of a name in DER, from the widest part on.
func nameParts(der []byte) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		var name pkix.RDNSequence
		_, _ = asn1.Unmarshal(der, &name) // it was checked when it was read or made
		for _, part := range slices.Concat(name...) {
			label := part.Type.String()
			if at := slices.IndexFunc(attributes, func(known attribute) bool { return known.id.Equal(part.Type) }); at >= 0 {
				label = attributes[at].name
			}
			if !yield(label, fmt.Sprint(part.Value)) {
				return
			}
		}
	}
}

// nameText spells a name as RFC 4514 does. Names are compared by it, because programs choose different types of string.
func nameText(der []byte) string {
	var parts []string
	for label, text := range nameParts(der) {
		parts = append(parts, label+"="+nameSpecial.ReplaceAllString(text, `\$0`))
	}
	slices.Reverse(parts)
	return strings.Join(parts, ",")
}
