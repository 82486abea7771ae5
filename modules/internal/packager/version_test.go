package packager_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/tests/plantest"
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

// A program orders versions, as compare should too.
type program struct {
	compare func(a, b string) int
	pairs   func() [][2]string
	script  string // reads /tmp/pairs, and prints -1, 0 or 1 for each
}

var programs = map[testenv.Distro]program{
	testenv.Debian12: {packager.CompareDebian, func() [][2]string {
		return append(pairs(600, ".+~"), [2]string{"1.0", "1.0-0"}, [2]string{"1.0", "1.0-1"}, [2]string{"1-2-3", "1-10"})
	}, `
while read -r a b; do
	if dpkg --compare-versions $a lt $b; then echo -1; elif dpkg --compare-versions $a eq $b; then echo 0; else echo 1; fi
done </tmp/pairs`},
	testenv.Rocky: {packager.CompareRPM, func() [][2]string { return pairs(2000, ".+~_^") }, `rpm --eval '%{lua:
for line in io.lines("/tmp/pairs") do
	local a, b = line:match("(%S+) (%S+)")
	print(rpm.vercmp(a, b) .. " ")
end}'`},
	testenv.Arch: {packager.ComparePacman, func() [][2]string {
		return append(pairs(1000, ".+~_"), [2]string{"1.0", "1.0-2"}, [2]string{"1.0a", "1.0"}, [2]string{"1.0.a", "1.0"})
	}, `while read -r a b; do vercmp $a $b; done </tmp/pairs`},
}

func TestDistroVersionsAreOrderedAsByTheRealPrograms(t *testing.T) {
	plantest.EachDistro(t, func(t *testing.T, d testenv.Distro) {
		program, found := programs[d]
		if !found {
			return
		}
		pairs := program.pairs()
		var input strings.Builder
		for _, pair := range pairs {
			fmt.Fprintln(&input, pair[0], pair[1])
		}
		answers := strings.Fields(plantest.OnDistro(t, d).Sh("cat >/tmp/pairs <<'END'\n" + input.String() + "END\n" + program.script))
		if len(answers) != len(pairs) {
			t.Fatalf("%d answers for %d pairs", len(answers), len(pairs))
		}
		seen := map[string]bool{}
		for i, pair := range pairs {
			seen[answers[i]] = true
			if got := program.compare(pair[0], pair[1]); fmt.Sprint(got) != answers[i] {
				t.Errorf("%s against %s: got %d, and the host says %s", pair[0], pair[1], got, answers[i])
			}
		}
		if len(seen) != 3 {
			t.Errorf("the pairs gave only %v", seen)
		}
	})
}

// "apk version -t" of apk-tools 2.14.10 and 3.0.6 gave this order for each pair.
func TestApkVersions(t *testing.T) {
	ascending := strings.Fields(`0.9 1 1.0_alpha 1.0_alpha1 1.0_alpha2 1.0_alpha10 1.0_beta 1.0_pre1 1.0_rc1 1.0_rc1-r1 1.0_rc1_git5 1.0_rc2
		1.0 1.0-r0 1.0-r1 1.0-r10 1.0_cvs1 1.0_svn1 1.0_git20240101 1.0_git20240101-r2 1.0_hg1 1.0_p1_rc1 1.0_p1 1.0_p2 1.0_p_p1
		1.0a_rc1 1.0a 1.0a-r1 1.0b 1.0.0 1.0.1_rc1 1.0.1 1.02 1.1 1.2 1.10 2 10 20240101`)
	for i, a := range ascending {
		for j, b := range ascending {
			if got := packager.CompareApk(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s: got %d", a, b, got)
			}
		}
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
		for _, compare := range []func(a, b string) int{packager.CompareDebian, packager.CompareRPM, packager.ComparePacman, packager.CompareApk} {
			if compare(a, b) != cmp.Compare(0, compare(b, a)) || compare(a, a) != 0 {
				t.Errorf("%q and %q are not ordered", a, b)
			}
		}
	})
}
