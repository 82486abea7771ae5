package system

import (
	_ "embed"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sshplan/sshplan/testenv/internal/machine"
)

//go:embed virtual.sh
var virtualScript string

// A virtual runs a host under QEMU, and learns how it is doing from its console.
type virtual struct{ *host }

var bootedLine = regexp.MustCompile(`Reached target .*Multi-User System`)

func (v virtual) startBoot() (*boot, error) {
	b, err := v.launch(virtualScript)
	if err != nil {
		return nil, err
	}
	b.init = b.cmd.Process
	close(b.started)
	go b.readyWhen(func() bool { return bootedLine.MatchString(machine.Contents(b.console)) }, 200*time.Millisecond)
	return b, nil
}

func (virtual) askedForReboot(b *boot) bool {
	return strings.Contains(b.log, "reboot: Restarting system")
}

// From a file, a script has no size limit, and its own pgrep does not find it.
const runScript = `d=$(mktemp -d -p /run); cat >"$d/script"; umask 022; env -i $environment sh "$d/script" </dev/null; status=$?; rm -r "$d"; exit $status`

// sh goes beside the link, but through sshd, which takes the host's own key as root's.
func (v virtual) sh(script string) (string, error) {
	if _, err := v.await(func(b *boot) bool { return isClosed(b.ready) }); err != nil {
		return "", err
	}
	cmd := exec.Command("nsenter", "--net="+v.namespacePath(), "ssh", "-F", "none", "-i", filepath.Join(v.disk, "key"),
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "UserKnownHostsFile="+filepath.Join(v.disk, "known_hosts"), "root@127.0.0.1",
		"environment='"+strings.Join(scriptEnvironment, " ")+"'; "+runScript)
	cmd.Stdin = strings.NewReader(script)
	return machine.Output(cmd)
}

// Listen fails, because the guest's loopback is not that of its network namespace.
func (virtual) Listen(string) (net.Listener, error) {
	return nil, errors.New("a virtual machine cannot forward ports")
}
