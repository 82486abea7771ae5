package mount

import (
	"context"
	"embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	activeProbe = modules.Probe{Name: "mount.active", Script: "cat /proc/self/mountinfo"}
	locateKind  = &modules.ProbeKind{Name: "mount.locate", Script: hostcmd.Each(shell.Load(scripts, "locate").String()), Split: hostcmd.SplitEach}
)

// activeMount is a line of /proc/self/mountinfo.
type activeMount struct {
	id, parent, number, root string
	dir, fstype, device      string
	opts, superOpts          []string
}

func (m activeMount) allOpts() []string {
	all := slices.Clone(m.opts)
	for _, opt := range m.superOpts {
		// A file system that can be written may be mounted read-only in one place.
		if opt != "rw" && !slices.Contains(all, opt) {
			all = append(all, opt)
		}
	}
	return all
}

type mountTable []activeMount

func parseMounts(text string) (mountTable, error) {
	var table mountTable
	for line := range strings.Lines(text) {
		before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		own, super := strings.Split(before, " "), strings.SplitN(after, " ", 3)
		if len(own) < 6 || len(super) < 3 {
			return nil, fmt.Errorf("cannot read %q in /proc/self/mountinfo", line)
		}
		table = append(table, activeMount{
			id: own[0], parent: own[1], number: own[2], root: unescape(own[3]), dir: unescape(own[4]), opts: splitOptions(own[5]),
			fstype: super[0], device: unescape(super[1]), superOpts: splitOptions(unescape(super[2])),
		})
	}
	return table, nil
}

// at returns the uppermost mount on a directory, or nil.
func (t mountTable) at(dir string) *activeMount {
	for i, m := range slices.Backward(t) {
		if m.dir == dir {
			return &t[i]
		}
	}
	return nil
}

func readMounts(ctx context.Context, c *modules.Call) (mountTable, error) {
	text, err := hostcmd.Ask(ctx, c, activeProbe)
	if err != nil {
		return nil, err
	}
	return parseMounts(text)
}

// place is what a path or a tag leads to.
type place struct {
	path   string // without links
	exists bool
	isFile bool
	inode  string // with its file system's number
	number string // of a block device, as major:minor
}

var tag = regexp.MustCompile(`^(?i:(PART)?(UUID|LABEL))=`)

// isLocal tells a path or tag from a server's export, or a word such as tmpfs.
func isLocal(device string) bool {
	return tag.MatchString(device) || (strings.HasPrefix(device, "/") && !strings.HasPrefix(device, "//"))
}

// plainTag spells a tag as findfs and blkid take it.
func plainTag(name string) string {
	if prefix := tag.FindString(name); prefix != "" {
		return strings.ToUpper(prefix) + strings.Trim(name[len(prefix):], `"`)
	}
	return name
}

func locateProbe(name string) modules.Probe {
	return modules.Probe{Kind: locateKind, Subject: plainTag(name)}
}

func locate(ctx context.Context, c *modules.Call, name string) (place, error) {
	text, err := hostcmd.Ask(ctx, c, locateProbe(name))
	if err != nil {
		return place{}, fmt.Errorf("cannot examine %s: %w", name, err)
	}
	record, real, _ := strings.Cut(text, "\n")
	found := place{path: strings.TrimSuffix(real, "\n"), exists: record != ""}
	if !found.exists {
		return found, nil
	}
	var mode, fileSystem, inode, major, minor uint64
	if _, err := fmt.Sscanf(record, "%x %d %d %x %x", &mode, &fileSystem, &inode, &major, &minor); err != nil {
		return found, fmt.Errorf("cannot read stat's answer %q: %w", record, err)
	}
	const block, regular = 6, 8
	found.isFile, found.inode = mode>>12 == regular, fmt.Sprint(fileSystem, inode)
	if mode>>12 == block {
		found.number = fmt.Sprintf("%d:%d", major, minor)
	}
	return found, nil
}

// point is a mount point, and what is mounted there.
type point struct {
	place
	active *activeMount
}

// examine looks at a mount point, and sends other probes in the same request.
func examine(ctx context.Context, c *modules.Call, dir string, others ...modules.Probe) (point, error) {
	if _, err := c.Host.Look(ctx, append(others, activeProbe, locateProbe(dir))...); err != nil {
		return point{}, err
	}
	table, err := readMounts(ctx, c)
	if err != nil {
		return point{}, err
	}
	found, err := locate(ctx, c, dir)
	return point{found, table.at(found.path)}, err
}

// deviceless file systems take any word for their device.
var deviceless = strings.Fields("tmpfs ramfs proc sysfs devpts devtmpfs debugfs tracefs securityfs hugetlbfs mqueue bpf cgroup cgroup2 overlay")

// holds reports whether the device of a request is what is mounted at p. A device that is missing is an error,
// because the answer no would unmount something with nothing to put in its place.
func (p point) holds(ctx context.Context, c *modules.Call, r request) (bool, error) {
	active := p.active
	switch {
	case active.fstype == "autofs" && slices.Contains(r.opts, "x-systemd.automount"):
		return true, nil
	case !r.isBind() && slices.Contains(deviceless, r.fstype):
		return active.fstype == r.fstype, nil
	case !isLocal(r.device):
		_, remote, isFuse := strings.Cut(r.device, "#")
		return (isFuse && remote == active.device) || strings.TrimRight(r.device, "/") == strings.TrimRight(active.device, "/"), nil
	case !r.isBind() && r.device == active.device:
		return true, nil
	}
	wanted, err := locate(ctx, c, r.device)
	switch {
	case err != nil:
		return false, err
	case !wanted.exists:
		return false, decide.NotReady(fmt.Errorf("Unable to find the device %s, so %s stays mounted on %s", r.device, active.device, r.dir))
	case r.isBind():
		return wanted.inode == p.inode, nil
	case wanted.number == active.number || wanted.path == active.device:
		return true, nil
	case wanted.isFile && strings.HasPrefix(active.device, "/dev/loop"):
		backing, err := hostfile.ReadText(ctx, c, "/sys/block/"+path.Base(active.device)+"/loop/backing_file")
		return strings.TrimSuffix(backing, "\n") == wanted.path, err
	case !isLocal(active.device):
		return false, nil
	}
	// Btrfs has a device number of its own.
	current, err := locate(ctx, c, active.device)
	return current.path == wanted.path, err
}
