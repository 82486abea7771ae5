package system

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/image"
	"github.com/sshplan/sshplan/testenv/internal/machine"
)

//go:embed container.sh
var containerScript string

// rebootStatus is how systemd-nspawn, with --keep-unit, asks to be run again.
const rebootStatus = 133

// A container runs a host under systemd-nspawn.
type container struct{ *host }

func (c container) startBoot() (*boot, error) {
	socket := "@plan-testenv-" + rand.Text()[:10]
	notices, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		return nil, err
	}
	env := []string{"NOTIFY_SOCKET=" + socket}
	if c.image.UnifiedCgroups {
		env = append(env, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1")
	}
	if c.image.ManagesNetwork {
		env = append(env, "MANAGES_NETWORK=1")
	}
	b, err := c.launch(containerScript, env...)
	if err != nil {
		notices.Close()
		return nil, err
	}
	go follow(b, notices)
	go func() {
		<-b.ended
		notices.Close()
	}()
	if !c.image.Systemd {
		go b.readyWhen(func() bool { return hasFile(b, image.ReadyFile) }, 20*time.Millisecond)
	}
	return b, nil
}

// follow reads systemd-nspawn's sd_notify messages.
func follow(b *boot, notices net.PacketConn) {
	ready := sync.OnceFunc(func() { close(b.ready) })
	buffer := make([]byte, 4096)
	for {
		n, _, err := notices.ReadFrom(buffer)
		if err != nil {
			return
		}
		for line := range strings.SplitSeq(string(buffer[:n]), "\n") {
			if line == "READY=1" {
				ready()
			}
			if text, found := strings.CutPrefix(line, "X_NSPAWN_LEADER_PID="); found && b.init == nil {
				if pid, err := strconv.Atoi(text); err == nil && pid > 1 {
					b.init, _ = os.FindProcess(pid) // never fails on Unix
					close(b.started)
				}
			}
		}
	}
}

func hasFile(b *boot, path string) bool {
	if !isClosed(b.started) {
		return false
	}
	_, err := os.Stat(fmt.Sprintf("/proc/%d/root%s", b.init.Pid, path))
	return err == nil
}

func (container) askedForReboot(b *boot) bool { return b.cmd.ProcessState.ExitCode() == rebootStatus }

// sh enters the host's namespaces, so it depends on neither the link nor sshd.
func (c container) sh(script string) (string, error) {
	signOfInit := "/run/systemd/private"
	if !c.image.Systemd {
		signOfInit = image.ReadyFile
	}
	b, err := c.await(func(b *boot) bool { return hasFile(b, signOfInit) })
	if err != nil {
		return "", err
	}
	// From a file, a script has no size limit, and its own pgrep does not find it.
	file, err := machine.Scratch()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := file.WriteString("exec 3<&-; umask 022; cd; " + script); err != nil {
		return "", err
	}
	// A shell is the script's parent, because nsenter stops for good when a shutdown
	// stops its child. The clock and the kernel are this machine's, and stay out of reach.
	cmd := exec.Command("setpriv", "--bounding-set=-sys_time,-sys_module,-sys_rawio",
		"nsenter", "--target", strconv.Itoa(b.init.Pid), "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--no-fork",
		"/bin/sh", "-c", "/bin/sh /proc/self/fd/3; exit")
	cmd.Env = scriptEnvironment
	cmd.ExtraFiles = []*os.File{file}
	return machine.Output(cmd)
}
