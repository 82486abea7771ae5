//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

const checkout = "../.."

// sh runs a script in a folder, with more variables, and returns all that it printed.
func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// rollOut has an installed program upgrade and reboot two hosts, with the examples in dir.
func rollOut(t *testing.T, program, version, dir string) {
	t.Helper()
	fleet := testenv.Embedded(t, testenv.Options{Names: []string{"db1", "web1"}, Grains: map[string]map[string]string{"db1": {"role": "db"}}, DemoApp: true})
	out := sh(t, dir, `"$PLAN" --version; "$PLAN" run examples/site.yaml --batch 1 -i "$ROSTER"`,
		"PLAN="+program, "ROSTER="+fleet.Roster, "HOME="+fleet.Home, "PLAN_STATE_DIR="+t.TempDir())
	if !strings.HasPrefix(out, "plan "+version+" ") || strings.Count(out, "up again after the reboot") != 2 {
		t.Errorf("want version %s and two reboots:\n%s", version, out)
	}
	for _, host := range fleet.Hosts {
		if installed, err := host.Sh(`dpkg-query -W -f '${Version}' demo-kernel`); strings.TrimSpace(installed) != "2.0" {
			t.Errorf("%s has demo-kernel %q: %v", host.Name, installed, err)
		}
	}
}

func TestInstallFromArchive(t *testing.T) {
	dist := t.TempDir()
	sh(t, checkout, "sh scripts/dist.sh", "DIST="+dist, "VERSION=v1.2.3-rc1", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	name := "plan_1.2.3-rc1_" + runtime.GOOS + "_" + runtime.GOARCH
	archive, err := os.ReadFile(filepath.Join(dist, name+".tar.gz"))
	if sums := sh(t, dist, "cat SHA256SUMS"); err != nil || !strings.Contains(sums, fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256(archive), name)) {
		t.Fatalf("the archive's checksum is not in:\n%s\n%v", sums, err)
	}
	sh(t, dist, "tar -xzf *.tar.gz; grep -q golang.org/x/crypto */THIRD_PARTY_LICENSES; go version -m */plan | grep -q CGO_ENABLED=0")
	rollOut(t, "./plan", "v1.2.3-rc1", filepath.Join(dist, name))

	t.Run("Debian package", func(t *testing.T) {
		if _, err := exec.LookPath("dpkg-deb"); err != nil || runtime.GOOS != "linux" {
			t.Skip("no package is made here")
		}
		sh(t, dist, "dpkg-deb -x *.deb root; cmp root/usr/bin/plan "+name+"/plan; test -s root/usr/share/bash-completion/completions/plan")
		if got := sh(t, dist, `dpkg-deb -W --showformat '${Package} ${Version}' *.deb`); got != "sshplan 1.2.3~rc1" {
			t.Errorf("the package is %s", got)
		}
	})
}
