package python

import (
	"fmt"
	"regexp"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
)

// Requirement is one operand of pip install.
type Requirement struct {
	Text string
	// Name is empty for a path, or a URL that names no package.
	Name       string
	specifiers *pep440.Specifiers
	// conditional is set if only pip can judge it: it has extras, a marker or a URL.
	conditional bool
}

var (
	named     = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(\[[^\]]*\])?\s*([<>=!~(][^;]*)?([;@].*)?$`)
	archive   = regexp.MustCompile(`\.(whl|zip|tar|tgz|tar\.\w+)$`)
	egg       = regexp.MustCompile(`[#&]egg=([\w.-]+)`)
	loneEqual = regexp.MustCompile(`(^|,)\s*=[^=]`)
	separator = regexp.MustCompile(`[-_.]+`)
	userInfo  = regexp.MustCompile(`(https?://)[^/@\s]+@`)
)

// ParseRequirement reads a requirement, a path or a URL.
func ParseRequirement(text string) (Requirement, error) {
	r := Requirement{Text: strings.TrimSpace(text), conditional: true}
	parts := named.FindStringSubmatch(r.Text)
	switch {
	case parts != nil && !archive.MatchString(parts[1]):
	case strings.HasPrefix(r.Text, "-") || strings.ContainsAny(r.Text, "\n\x00") || !strings.ContainsAny(r.Text, "/."):
		return r, fmt.Errorf("'%s' is not a package, a path or a URL", Redact(text))
	default:
		if match := egg.FindStringSubmatch(r.Text); match != nil {
			r.Name = match[1]
		}
		return r, nil
	}
	r.Name, r.conditional = parts[1], parts[2]+parts[4] != ""
	versions := strings.Trim(parts[3], "() ")
	if versions == "" {
		return r, nil
	}
	if loneEqual.MatchString(versions) {
		return r, fmt.Errorf("Invalid version specification in package %s. '=' is not supported, use '==' instead.", text)
	}
	specifiers, err := pep440.NewSpecifiers(strings.ToLower(versions))
	if err != nil {
		return r, fmt.Errorf("Invalid version specification in package %s", text)
	}
	r.specifiers = &specifiers
	return r, nil
}

// Verdict is what a list of packages tells of a requirement.
type Verdict int

// The verdicts.
const (
	Unmet Verdict = iota
	Met
	OnlyPipKnows
)

// In judges the requirement.
func (r Requirement) In(installed Versions) Verdict {
	have, present := installed[Canonical(r.Name)]
	switch version, err := pep440.Parse(have); {
	case r.conditional:
		return OnlyPipKnows
	case !present:
		return Unmet
	case r.specifiers == nil:
		return Met
	case err != nil:
		return OnlyPipKnows
	case r.specifiers.Check(version):
		return Met
	}
	return Unmet
}

// String is the requirement without a password.
func (r Requirement) String() string { return Redact(r.Text) }

// Canonical spells a package's name so that equal names are equal texts.
func Canonical(name string) string { return separator.ReplaceAllString(strings.ToLower(name), "-") }

// Redact takes users and passwords out of the URLs in a text.
func Redact(text string) string { return userInfo.ReplaceAllString(text, "$1****@") }
