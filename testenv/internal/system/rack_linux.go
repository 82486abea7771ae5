package system

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sshplan/sshplan/testenv/internal/image"
	"github.com/sshplan/sshplan/testenv/internal/janitor"
	"github.com/sshplan/sshplan/testenv/internal/machine"
)

// sweep kills what is left in the fleet's own cgroups, then removes them and
// the disks. Mounts and networks end with their last process.
const sweep = `
disks=$1; shift
for cgroup; do
	tries=0
	while [ -d "$cgroup" ] && ! find "$cgroup" -depth -type d -exec rmdir {} + 2>/dev/null; do
		kill -KILL $(find "$cgroup" -name cgroup.procs -exec cat {} + | grep -vx 0) 2>/dev/null
		[ $((tries += 1)) -lt 600 ] || { echo "$cgroup is still in use" >&2; exit 1; }
		sleep 0.1
	done
done
rm -rf "$disks"`

type rack struct {
	machine.Spec
	cgroups []string // the fleet's own, one in each hierarchy that systemd uses
	sweep   func() error
	hosts   []*host
	closed  atomic.Bool
}

// Check says why system hosts cannot run here, if they cannot.
func Check() error { return check() }

var check = sync.OnceValue(func() error {
	if os.Geteuid() != 0 {
		return errors.New("system hosts need root")
	}
	for _, need := range [][2]string{{"systemd-nspawn", "systemd-container"}, {"mmdebstrap", "mmdebstrap"}, {"nsenter", "util-linux"}, {"setpriv", "util-linux"}} {
		if _, err := exec.LookPath(need[0]); err != nil {
			return fmt.Errorf("system hosts need %s, from the package %s", need[0], need[1])
		}
	}
	const probe = `mount -t tmpfs tmpfs /tmp; cd /tmp; mkdir a b c; mount -t overlay overlay -o lowerdir=a:b c`
	if _, err := machine.Output(exec.Command("unshare", "--mount", "--net", "--pid", "--fork", "sh", "-ec", probe)); err != nil {
		return fmt.Errorf("system hosts need namespaces and overlay mounts: %w", err)
	}
	_, err := ownCgroups()
	return err
})

// NewRack returns a rack without hosts.
func NewRack(spec machine.Spec) (machine.Rack, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	parents, err := ownCgroups()
	if err != nil {
		return nil, err
	}
	r := &rack{Spec: spec}
	name := "plan-testenv-" + rand.Text()[:10]
	for _, parent := range parents {
		r.cgroups = append(r.cgroups, filepath.Join(parent, name))
	}
	if r.sweep, err = janitor.Start(sweep, append([]string{spec.Dir}, r.cgroups...)...); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rack) Add(ctx context.Context, name, distro string) (machine.Machine, error) {
	img, err := image.Get(ctx, distro, r.Tools, r.Log)
	if err != nil {
		return nil, err
	}
	network, err := newNetwork()
	if err != nil {
		return nil, err
	}
	h := &host{rack: r, network: network, image: img, name: name, disk: filepath.Join(r.Dir, name)}
	r.hosts = append(r.hosts, h)
	if img.Virtual {
		h.runner, h.bootLimit = virtual{h}, 15*time.Minute
		return virtual{h}, nil
	}
	h.runner, h.bootLimit = container{h}, 3*time.Minute
	return h, nil
}

func (r *rack) Close() error {
	r.closed.Store(true)
	var stopping sync.WaitGroup
	for _, h := range r.hosts {
		stopping.Go(func() {
			h.PowerOff()
			h.namespace.Close()
		})
	}
	stopping.Wait()
	return r.sweep()
}

// ownCgroups returns this process's folder in each hierarchy that systemd uses.
func ownCgroups() ([]string, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			paths[fields[1]] = fields[2]
		}
	}
	var found []string
	for _, hierarchy := range [][2]string{{"", ""}, {"systemd", "name=systemd"}, {"unified", ""}} {
		dir := filepath.Join("/sys/fs/cgroup", hierarchy[0], paths[hierarchy[1]])
		if unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK) == nil {
			found = append(found, dir)
		}
	}
	if found == nil {
		return nil, errors.New("system hosts need a writable cgroup under /sys/fs/cgroup")
	}
	return found, nil
}
