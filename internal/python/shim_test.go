package python

import (
	"io/fs"
	"os"
	"os/exec"
	"testing"

	"github.com/sshplan/sshplan/modules"
)

// PLAN_TEST_PYTHON may name another interpreter, such as the oldest that is supported.
func TestTheShimsOwnTests(t *testing.T) {
	interpreter := "python3"
	if other := os.Getenv("PLAN_TEST_PYTHON"); other != "" {
		interpreter = other
	} else if _, err := exec.LookPath(interpreter); err != nil && os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") != "1" {
		t.Skip("there is no python3")
	}
	tests := exec.CommandContext(t.Context(), interpreter, "-B", "-m", "unittest", "discover")
	tests.Dir = "shim"
	if printed, err := tests.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, printed)
	}
}

func TestEveryFileOfTheShimIsEmbedded(t *testing.T) {
	sent := New(nil, modules.NewRegistry(), modules.NewRegistry()).bundle().Shim
	for _, folder := range []string{"plan_shim", "salt"} {
		err := fs.WalkDir(os.DirFS("shim"), folder, func(name string, _ fs.DirEntry, err error) error {
			if IsSource(name) && sent[name] == "" {
				t.Errorf("%s is not sent to hosts", name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
