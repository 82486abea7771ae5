package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

var sshCommand = flag.String("ssh-command", "", "reach every test's hosts through this command, such as ssh")

// quickSSH spares the CPU a post-quantum key exchange.
const quickSSH = "ssh -o KexAlgorithms=ecdh-sha2-nistp256"

// useSSHCommand writes the command to the fleet's rosters, under -ssh-command or TestResumeThroughSSH.
func useSSHCommand(t *testing.T, fleet *testenv.Fleet) *testenv.Fleet {
	command := *sshCommand
	if command == "" && strings.HasPrefix(t.Name(), "TestResumeThroughSSH/") {
		command = quickSSH
	}
	if command == "" {
		return fleet
	}
	for _, roster := range []string{fleet.Roster, fleet.SudoRoster} {
		text, err := os.ReadFile(roster)
		if err == nil {
			err = os.WriteFile(roster, fmt.Appendf(text, "defaults: {ssh_command: %q}\n", command), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return fleet
}

func TestResumeThroughSSH(t *testing.T) {
	t.Parallel()
	t.Run("install and reboot", TestResumeAttachesAnInstallAndRebootsOnce)
	t.Run("crash", TestACrashUnderACommandIsNotRepeatedUnasked)
	t.Run("second interrupt", TestTheSecondInterruptLeavesAtOnce)
}

func TestSSHProcessesAndSignals(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	// The wrapper would die of Ctrl-C, and would outlive its input.
	noted := r.Write("groups", "")
	wrapper := r.Write("wrapper", "echo $$ >>"+noted+"\n"+quickSSH+` "$@"; exec sleep 600`)
	groups := func() []string {
		text, _ := os.ReadFile(noted)
		return strings.Fields(string(text))
	}
	allEnded := func() bool {
		for _, group := range groups() {
			if id, _ := strconv.Atoi(group); syscall.Kill(-id, 0) == nil {
				return false
			}
		}
		return true
	}
	roster := r.Write("roster", fmt.Sprintf("web1: root@127.0.0.1:%d\n", r.Host.Port))
	args := []string{"exec", "web1", "cmd.run", gate, "-i", roster, "--ssh-command", "sh " + wrapper}

	// As on a terminal, plan leads a process group, and all of that gets the signal.
	start := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(plantest.ShellFunction(t), "{ ", "{ exec ", 1)+`plan "$@"`, "sh")
		command.Args, command.SysProcAttr = append(command.Args, r.Args(args...)...), &syscall.SysProcAttr{Setpgid: true}
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		r.awaitOn("web1", "[ -e ~/log ]")
		return command
	}
	interrupted := start(args...)
	r.equal("signal", syscall.Kill(-interrupted.Process.Pid, syscall.SIGINT), nil)
	r.on("web1", "touch ~/open")
	_ = interrupted.Wait() // the log says how it went
	r.equal("log", r.on("web1", "cat ~/log; rm ~/log ~/open"), "start\nend")
	r.equal("logins", len(groups()), 1)
	r.await("the end of ssh", allEnded)

	killed := start(args...)
	r.equal("kill", killed.Process.Kill(), nil)
	_ = killed.Wait()
	r.await("the end of ssh after kill -9", allEnded)
	r.on("web1", "touch ~/open")
	r.says(r.plan(0, "resume", "-i", roster).Stdout, "passed")
	r.equal("logins, with that of the resume", len(groups()), 3)
	r.equal("log", r.on("web1", "cat ~/log"), "start\nend")
}

func TestFewFileDescriptors(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 60})
	r.says(r.ended(0, r.SpawnAfter("ulimit -n 48", "exec", "*", "cmd.run", "true").Wait()).Stderr, "raise 'ulimit -n'")
}
