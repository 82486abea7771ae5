package pkg

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// condition is one comparison in a version.
type condition struct{ operator, version string }

var (
	conditionSyntax  = regexp.MustCompile(`^(==|!=|<>|>=|<=|>>|<<|>|<|=)?\s*([^<>=\s[:cntrl:]]+)$`)
	operatorSynonyms = map[string]string{"": "==", "=": "==", "<>": "!=", ">>": ">", "<<": "<"}
)

func parseConditions(text string) ([]condition, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var conditions []condition
	for part := range strings.SplitSeq(text, ",") {
		match := conditionSyntax.FindStringSubmatch(strings.TrimSpace(part))
		if match == nil {
			return nil, fmt.Errorf("Invalid version specification '%s'.", text)
		}
		c := condition{operator: match[1], version: match[2]}
		if usual, found := operatorSynonyms[c.operator]; found {
			c.operator = usual
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

// matching are the arguments that say how versions are compared.
type matching struct {
	IgnoreEpoch  *bool `salt:"ignore_epoch" help:"Disregard the 'N:' at the front of versions. By default that is done only to test equality with a version that has none."`
	AllowUpdates bool  `salt:"allow_updates" help:"Accept a version newer than the exact one that is asked for."`
}

// satisfying returns the versions that meet all the conditions of a text that was validated.
func (m matching) satisfying(db *database, versions []string, text string) []string {
	conditions, _ := parseConditions(text)
	orNewer := m.AllowUpdates && len(conditions) == 1 && conditions[0].operator == "=="
	return only(versions, func(version string) bool {
		for _, c := range conditions {
			if !m.meets(db, version, c) {
				return orNewer && m.meets(db, version, condition{">=", c.version})
			}
		}
		return true
	})
}

func (m matching) meets(db *database, version string, c condition) bool {
	equality := c.operator == "==" || c.operator == "!="
	ignoreEpoch := equality && !strings.Contains(c.version, ":")
	if m.IgnoreEpoch != nil {
		ignoreEpoch = *m.IgnoreEpoch
	}
	if ignoreEpoch {
		version, c.version = packager.WithoutEpoch(version), packager.WithoutEpoch(c.version)
	}
	if db.releaseMark != "" && !strings.Contains(c.version, db.releaseMark) && !isPattern(c.version) {
		version, _, _ = strings.Cut(version, db.releaseMark)
	}
	order := db.compare(version, c.version)
	if equality {
		return (order == 0 || glob.Match(c.version, version)) == (c.operator == "==")
	}
	return (order == 0 && strings.HasSuffix(c.operator, "=")) || (order < 0 && c.operator[0] == '<') || (order > 0 && c.operator[0] == '>')
}
