package plantest

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/long"
	"github.com/sshplan/sshplan/testenv"
)

// Distros returns the distros that $PLAN_TEST_KINDS names, by default Debian 12.
func Distros(t testing.TB) []testenv.Distro {
	t.Helper()
	distros, err := testenv.ParseDistros(cmp.Or(os.Getenv("PLAN_TEST_KINDS"), string(testenv.Debian12)))
	if err != nil {
		t.Fatalf("PLAN_TEST_KINDS: %v", err)
	}
	return distros
}

// EachDistro runs a parallel subtest for each of Distros. Name the test
// TestDistro..., so that make test-kinds finds it.
func EachDistro(t *testing.T, test func(t *testing.T, d testenv.Distro)) {
	t.Helper()
	each(t, Distros(t), test)
}

// EachToolset is EachDistro for a test that depends only on the shell, the common tools and the init system.
func EachToolset(t *testing.T, test func(t *testing.T, d testenv.Distro)) {
	t.Helper()
	each(t, slices.DeleteFunc(Distros(t), RepeatsTools), test)
}

// RepeatsTools reports whether a distro has Debian 12's tools in later versions, and those are left to the long run.
func RepeatsTools(d testenv.Distro) bool {
	return !long.On && slices.Contains([]testenv.Distro{testenv.Debian13, testenv.Rocky, testenv.SUSE, testenv.Arch}, d)
}

func each(t *testing.T, distros []testenv.Distro, test func(t *testing.T, d testenv.Distro)) {
	t.Helper()
	for _, d := range distros {
		t.Run(string(d), func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

// OnDistro starts one system host, and returns an empty project for it.
func OnDistro(t testing.TB, d testenv.Distro) *Project {
	t.Helper()
	return New(t, testenv.System(t, testenv.Options{Distros: []testenv.Distro{d}}))
}
