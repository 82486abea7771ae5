package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

// The commands are those that "plan init" prints, typed into a shell.
func TestFromInitToARolloutAndItsDriftJob(t *testing.T) {
	r := onSystem(t, withRoles("web1", "web2"))
	home := t.TempDir()
	program := "#!/bin/sh\n" + plantest.ShellFunction(t) + `plan "$@"` + "\n"
	if err := os.WriteFile(filepath.Join(home, "plan"), []byte(program), 0o700); err != nil {
		t.Fatal(err)
	}
	sh := func(status int, line string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir, command.Env = home, append(os.Environ(), "PATH="+home+":"+os.Getenv("PATH"), "PLAN_STATE_DIR="+r.StateDir, "CONFIG="+r.SSHConfig)
		out, err := command.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); (err != nil && !exited) || command.ProcessState.ExitCode() != status {
			t.Fatalf("%s: want status %d, got %v\n%s", line, status, err, out)
		}
		return string(out)
	}

	_, advice, _ := strings.Cut(sh(0, `plan init demo --ssh-config "$CONFIG"`), "  cd demo\n")
	sh(0, "cd demo && sed -i 's/^services: .*/services: [demo-app]/' pillar/common.yaml && plan check site.yaml")
	sh(2, "demo/ci/drift.sh")
	boots := r.onAll(readBoot)
	sh(0, "set -e; cd demo\n"+advice)
	r.equal("the versions", r.onAll("dpkg-query -W -f '${Version}' demo-kernel"), []string{"2.0", "2.0"})
	r.equal("rebooted", r.rebootedSince(boots), []bool{true, true})

	r.on("web2", "echo edited >>/etc/managed-by-plan")
	sh(2, "demo/ci/drift.sh")
	r.equal("failures", strings.Count(sh(0, "cat demo/drift.xml"), "<failure"), 1)
	r.says(sh(0, "cd demo && plan jobs last --out markdown"), "web2", "managed-by-plan")
	sh(0, "demo/ci/drift.sh --limit web1")
	sh(0, "cd demo && plan apply '*' && ci/drift.sh")
	r.equal("failures", strings.Count(sh(0, "cat demo/drift.xml"), "<failure"), 0)

	r.host("web1").PowerOff()
	sh(1, "demo/ci/drift.sh")
}
