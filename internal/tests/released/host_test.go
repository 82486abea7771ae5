//go:build unix

package released

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/testenv"
)

// baseSetup prepares every host, before a recording and before a resume.
// "trace WORD" logs that a command ran, and so does each later boot.
// "gate" holds a command until the test opens it.
const baseSetup = `
program() { printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"; }
mkdir -m 777 /srv/gate
install -m 666 /dev/null /var/log/trace
program /usr/local/bin/trace 'echo "$1" >>/var/log/trace'
program /usr/local/bin/gate 'touch /srv/gate/reached; until [ -e /srv/gate/open ]; do /bin/sleep 0.05; done'
printf '[Unit]\nBefore=ssh.service\n[Service]\nType=oneshot\nExecStart=/usr/local/bin/trace boot\n' >/etc/systemd/system/trace-boot.service
ln -s ../trace-boot.service /etc/systemd/system/multi-user.target.wants/
`

const (
	openGate  = "touch /srv/gate/open"
	atGate    = "test -e /srv/gate/reached"
	readTrace = "xargs </var/log/trace"
	// readBoot prints a boot as plan names it.
	readBoot = `echo "$(cat /proc/sys/kernel/random/boot_id)/$(cut -d' ' -f22 /proc/1/stat)"`
	// logind removes /run/user/UID at any time, which find takes for an error.
	listPlanFiles = `find /var /run /tmp /dev/shm /root /home /etc /srv -ignore_readdir_race -path /run/user -prune -o \( -name '.plan-*' -o -name '.sshplan-*' \) -prune -print`
	// effectPaths are all that the samples change, packages aside, and the folders in which plan keeps jobs.
	effectPaths  = "/var/log/trace /var/log/demo-slow /run/reboot-required /etc/app /srv/checkout /var/spool/cron/crontabs/root /var/lib/sshplan /home/ops/.sshplan"
	listPackages = `dpkg-query -W -f '${db:Status-Status} ${Package}_${Version}\n' 'demo-*' | sed -n 's/^installed //p'`
)

// A snapshot is what a job has left on a host.
type snapshot struct {
	Boot     string   `yaml:"boot"`
	Packages []string `yaml:"packages,flow"` // the installed fixtures, as NAME_VERSION
	Files    []file   `yaml:"files"`
}

type file struct {
	Path string `yaml:"path"` // a folder's ends in a slash
	Mode int64  `yaml:"mode"`
	UID  int    `yaml:"uid,omitempty"`
	GID  int    `yaml:"gid,omitempty"`
	Text string `yaml:"text,omitempty"`
}

// host is a fleet's host in one test.
type host struct {
	*testenv.Host
	t *testing.T
}

func (h host) sh(script string) string {
	h.t.Helper()
	out, err := h.Sh("set -e\n" + script)
	if err != nil {
		h.t.Fatalf("on %s: %.500s\n%s%v", h.Name, script, out, err)
	}
	return strings.TrimSpace(out)
}

// await waits until a script succeeds.
func (h host) await(script string) {
	h.t.Helper()
	plantest.AwaitSh(h.t, h.Host, script)
}

func (h host) snapshot() snapshot {
	h.t.Helper()
	s := snapshot{Boot: h.sh(readBoot), Packages: strings.Fields(h.sh(listPackages))}
	packed := h.sh("find $(ls -d " + effectPaths + ") $(" + listPlanFiles + ") | sort -u | tar -cP --no-recursion --hard-dereference -T - | base64")
	archive := tar.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return s
		}
		check(h.t, err)
		text, err := io.ReadAll(archive)
		check(h.t, err)
		s.Files = append(s.Files, file{header.Name, header.Mode, header.Uid, header.Gid, string(text)})
	}
}

// restore makes a fresh host what the snapshot says.
func (h host) restore(s snapshot) {
	h.t.Helper()
	fresh := h.sh(listPackages)
	debs := ""
	for _, name := range s.Packages {
		if !strings.Contains(fresh, name) {
			debs += " /srv/repo/" + name + ".deb"
		}
	}
	if debs != "" {
		h.sh(openGate + "; dpkg -i" + debs + "; rm /srv/gate/*")
	}
	h.sh("rm -rf " + effectPaths)
	h.write(s.Files)
}

func (h host) write(files []file) {
	h.t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, f := range files {
		check(h.t, archive.WriteHeader(&tar.Header{Name: f.Path, Mode: f.Mode, Uid: f.UID, Gid: f.GID, Size: int64(len(f.Text)), ModTime: time.Now().Truncate(time.Second)}))
		_, err := io.WriteString(archive, f.Text)
		check(h.t, err)
	}
	check(h.t, archive.Close())
	h.sh("echo " + base64.StdEncoding.EncodeToString(packed.Bytes()) + " | base64 -d | tar -xP --numeric-owner")
}

// revive brings back the process that was at the gate. A process cannot be stored, so the release's own
// wrapper runs again as far as the gate, and what it logged on its way there is taken back.
func (h host) revive(s snapshot) {
	h.t.Helper()
	var logs []file
	var folder, lease string
	for _, f := range s.Files {
		switch name := path.Base(f.Path); {
		case strings.HasPrefix(f.Path, "/var/log/"):
			logs = append(logs, f)
		case strings.HasPrefix(name, ".plan-lease-"):
			lease = f.Path
		case name == "record" && strings.Count(f.Text, "\n") == 1: // it has no status yet
			folder = path.Dir(f.Path)
		}
	}
	if folder == "" {
		h.t.Fatalf("%s had no running job", h.Name)
	}
	h.sh(shell.Join("set", "--", folder, s.Boot, lease) + `
rm -f "$1/record" "$1/out" "$1/err"
plan_env_boot=$2 plan_env_lease=$3 setsid -f setpriv --reuid="$(stat -c %u "$1")" --regid="$(stat -c %g "$1")" --init-groups \
	/bin/sh "$(ls "$1"/run.* | head -n 1)" </dev/null >/dev/null 2>&1`)
	h.await(atGate)
	h.write(logs)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
