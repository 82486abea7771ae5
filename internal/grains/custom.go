package grains

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// ParseWith is Parse with further grains, which win over those that were detected, but not over those of File.
func ParseWith(stdout string, further *value.Map) (*value.Map, error) {
	all, err := Parse(stdout)
	if err != nil {
		return nil, err
	}
	_, text, _ := strings.Cut(stdout, "\n"+sectionMark+"own\n")
	own, err := ParseFile(text)
	for name, grain := range further.All() {
		if !own.Has(name) {
			all.Set(name, grain)
		}
	}
	return all, err
}
