package packager_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/modules/internal/packager"
	"github.com/sshplan/sshplan/testenv"
)

// pairs returns versions to compare. Many share their front, as random ones would differ at once.
func pairs(count int, marks string) [][2]string {
	part := `(0|1|2|00|01|10|99999999999999999999|a|b|Z|rc|[` + marks + `]){0,4}`
	front, back := rapid.StringMatching(`([012]:)?[01]`+part), rapid.StringMatching(part)
	release := rapid.StringMatching(`-[01]` + part)
	generator := rapid.Custom(func(t *rapid.T) (pair [2]string) {
		pair[0] = front.Draw(t, "front")
		pair[1] = rapid.OneOf(rapid.Just(pair[0]), front).Draw(t, "other front")
		withRelease := rapid.Bool().Draw(t, "with release")
		for i := range pair {
			if !withRelease || rapid.Bool().Draw(t, "longer") {
				pair[i] += back.Draw(t, "back")
			}
			if withRelease {
				pair[i] += release.Draw(t, "release")
			}
		}
		return pair
	})
	list := make([][2]string, count)
	for seed := range list {
		list[seed] = generator.Example(seed)
	}
	return list
}

func TestVersionsAreOrderedAsByTheRealPrograms(t *testing.T) {
	host := testenv.System(t, testenv.Options{Tools: true}).Hosts[0]
	for _, program := range []struct {
		name    string
		compare func(a, b string) int
		pairs   [][2]string
		script  string // reads /tmp/pairs, and prints -1, 0 or 1 for each
	}{
		{"dpkg", packager.CompareDebian, append(pairs(600, ".+~"), [2]string{"1.0", "1.0-0"}, [2]string{"1.0", "1.0-1"}, [2]string{"1-2-3", "1-10"}), `
while read -r a b; do
	if dpkg --compare-versions $a lt $b; then echo -1; elif dpkg --compare-versions $a eq $b; then echo 0; else echo 1; fi
done </tmp/pairs`},
		{"rpm", packager.CompareRPM, pairs(2000, ".+~_^"), `rpm --eval '%{lua:
for line in io.lines("/tmp/pairs") do
	local a, b = line:match("(%S+) (%S+)")
	print(rpm.vercmp(a, b) .. " ")
end}'`},
	} {
		t.Run(program.name, func(t *testing.T) {
			var input strings.Builder
			for _, pair := range program.pairs {
				fmt.Fprintln(&input, pair[0], pair[1])
			}
			out, err := host.Sh("cat >/tmp/pairs <<'END'\n" + input.String() + "END\n" + program.script)
			answers := strings.Fields(out)
			if err != nil || len(answers) != len(program.pairs) {
				t.Fatalf("%d answers for %d pairs: %v", len(answers), len(program.pairs), err)
			}
			seen := map[string]bool{}
			for i, pair := range program.pairs {
				seen[answers[i]] = true
				if got := program.compare(pair[0], pair[1]); fmt.Sprint(got) != answers[i] {
					t.Errorf("%s against %s: got %d, and %s says %s", pair[0], pair[1], got, program.name, answers[i])
				}
			}
			if len(seen) != 3 {
				t.Errorf("the pairs gave only %v", seen)
			}
		})
	}
}

func TestAnRPMVersionWithoutReleaseMatchesAny(t *testing.T) {
	if got := packager.CompareRPM("1.0", "1.0-3.el9"); got != 0 {
		t.Errorf("got %d", got)
	}
}

func FuzzOrderIsSymmetric(f *testing.F) {
	f.Add("1:1.0~rc1-2", "1.0^git-")
	f.Add("", ":\xff-")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, compare := range []func(a, b string) int{packager.CompareDebian, packager.CompareRPM} {
			if compare(a, b) != cmp.Compare(0, compare(b, a)) || compare(a, a) != 0 {
				t.Errorf("%q and %q are not ordered", a, b)
			}
		}
	})
}
