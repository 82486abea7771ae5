package gem

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
)

// requirement is conditions on a version, with commas between them, as Gem::Requirement has them.
type requirement string

var (
	condition = regexp.MustCompile(`^(=|!=|>=|<=|>|<|~>)?\s*(\d[0-9A-Za-z.-]*)$`)
	segment   = regexp.MustCompile(`\d+|[A-Za-z]+`)
)

func (r *requirement) DecodeArg(v modules.Value, at modules.Origin) error {
	text, err := signature.Text(v, at)
	for _, each := range client.Items(text) {
		if !condition.MatchString(each) {
			return fmt.Errorf("%.80q is neither a version nor a requirement such as >= 1.2", each)
		}
	}
	*r = requirement(text)
	return err
}

func isNumber(segment string) bool { return segment[0] <= '9' }

// release returns a version's numbers before any letters.
func release(version string) []string {
	all := segments(version)
	if first := slices.IndexFunc(all, func(s string) bool { return !isNumber(s) }); first >= 0 {
		return all[:first]
	}
	return all
}

func segments(version string) []string {
	return segment.FindAllString(strings.ReplaceAll(version, "-", ".pre."), -1)
}

// compare orders versions. A missing segment is 0, and letters come before any number.
func compare(a, b []string) int {
	for i := range max(len(a), len(b)) {
		x, y := append(a[min(i, len(a)):len(a):len(a)], "0")[0], append(b[min(i, len(b)):len(b):len(b)], "0")[0]
		order := strings.Compare(x, y)
		if isNumber(x) != isNumber(y) {
			order = -order
		} else if isNumber(x) {
			x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
			order = cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// allows takes a version as gem lists it, such as "default: 2.9.1" or "1.18.1 x86_64-linux".
func (r requirement) allows(listed string) bool {
	version, _, _ := strings.Cut(strings.TrimPrefix(listed, "default: "), " ")
	return !slices.ContainsFunc(client.Items(string(r)), func(each string) bool {
		match := condition.FindStringSubmatch(each)
		order := compare(segments(version), segments(match[2]))
		if match[1] == "~>" { // only the last number may rise
			fixed := release(match[2])
			fixed = fixed[:max(1, len(fixed)-1)]
			has := release(version)
			return order < 0 || compare(has[:min(len(has), len(fixed))], fixed) != 0
		}
		return !map[string]bool{"": order == 0, "=": order == 0, "!=": order != 0, ">": order > 0, ">=": order >= 0, "<": order < 0, "<=": order <= 0}[match[1]]
	})
}
