package mount

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type activeArgs struct {
	Extended bool `salt:"extended" help:"Add the kernel's numbers, and give the file system's own options apart."`
}

type mountArgs struct {
	dirArgs
	Device  string  `salt:"device" help:"The device. Without it, mount looks in fstab."`
	MakeDir bool    `salt:"mkmnt" help:"Make the mount point if it is missing."`
	FSType  string  `salt:"fstype" help:"The type of file system."`
	Opts    options `salt:"opts,credentials" help:"The options: a list, or text with commas."`
	userArgs
}

func (a mountArgs) Validate() error {
	return cmp.Or(a.dirArgs.Validate(), checkDevice(cmp.Or(a.Device, "none")))
}

func (a mountArgs) request() request {
	return mountedArgs{dirArgs: a.dirArgs, Device: a.Device, FSType: a.FSType, MakeDir: a.MakeDir, Opts: a.Opts, userArgs: a.userArgs}.request()
}

type umountArgs struct {
	dirArgs
	Device string `salt:"device" help:"Fail unless this is the device that is mounted there."`
	userArgs
}

type entryArgs struct {
	Name   string `salt:"name,required" help:"The mount point."`
	Device string `salt:"device,required" help:"The device."`
}

type removeArgs struct {
	entryArgs
	configArgs
}

type setArgs struct {
	entryArgs
	FSType string  `salt:"fstype,required" help:"The type of file system."`
	Opts   options `salt:"opts,credentials" help:"The options: a list, or text with commas."`
	Dump   int     `salt:"dump" help:"The field for dump."`
	Pass   int     `salt:"pass_num" help:"The order in which fsck checks it."`
	configArgs
	Test      bool    `salt:"test" help:"Change nothing."`
	MatchOn   matchOn `salt:"match_on" help:"The fields by which the entry is found, as in mount.mounted."`
	NotChange bool    `salt:"not_change" help:"Leave an entry that is found as it is."`
}

func (a setArgs) Validate() error {
	return cmp.Or(checkDevice(a.Name), checkDevice(a.Device), hostcmd.Word("fstype", a.FSType))
}

type pathArgs struct {
	Path string `salt:"path,required" help:"An absolute path."`
}

func (a pathArgs) Validate() error { return hostcmd.Absolute("path", a.Path) }

func registerFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[activeArgs]{Name: "mount.active", Help: "Returns what is mounted, by mount point."}, listActive)
	lookup.Add(r, modules.Function[configArgs]{Name: "mount.fstab", Help: "Returns the entries of fstab, by mount point."}, listEntries)
	lookup.Add(r, modules.Function[dirArgs]{Name: "mount.is_mounted", Help: "Tells whether something is mounted on a directory."},
		func(ctx context.Context, c *modules.Call, a dirArgs) (modules.Value, error) {
			at, err := examine(ctx, c, a.dir())
			return at.active != nil, err
		})
	lookup.Add(r, modules.Function[mountArgs]{Name: "mount.mount", Help: "Mounts a device."},
		func(ctx context.Context, c *modules.Call, a mountArgs) (modules.Value, error) {
			return true, a.request().mount(ctx, c)
		})
	lookup.Add(r, modules.Function[mountArgs]{Name: "mount.remount", Help: "Remounts a device with other options, or mounts it."},
		func(ctx context.Context, c *modules.Call, a mountArgs) (modules.Value, error) {
			switch at, err := examine(ctx, c, a.dir()); {
			case err != nil:
				return nil, err
			case at.active == nil:
				return true, a.request().mount(ctx, c)
			}
			return true, a.request().remount(ctx, c)
		})
	lookup.Add(r, modules.Function[umountArgs]{Name: "mount.umount", Help: "Unmounts a directory."}, umount)
	lookup.Add(r, modules.Function[setArgs]{Name: "mount.set_fstab", Help: "Adds or changes an entry of fstab. Returns 'new', 'change' or 'present'."},
		func(ctx context.Context, c *modules.Call, a setArgs) (modules.Value, error) {
			e, err := a.set(ctx, c, newRequest(a.Name, a.Device, a.FSType, a.Opts).entry(a.Dump, a.Pass), a.MatchOn, a.NotChange)
			if err != nil || a.Test {
				return e.status, err
			}
			return e.status, e.save(ctx, c)
		})
	lookup.Add(r, modules.Function[removeArgs]{Name: "mount.rm_fstab", Help: "Removes an entry from fstab."},
		func(ctx context.Context, c *modules.Call, a removeArgs) (modules.Value, error) {
			e, err := a.remove(ctx, c, a.Name, a.Device)
			if err != nil {
				return nil, err
			}
			return true, e.save(ctx, c)
		})
	lookup.Add(r, modules.Function[pathArgs]{Name: "mount.get_mount_from_path", Help: "Returns the mount point below which a path lies."},
		func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
			m, err := a.holder(ctx, c)
			return m.dir, err
		})
	lookup.Add(r, modules.Function[pathArgs]{Name: "mount.get_device_from_path", Help: "Returns the device on which a path lies."},
		func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
			m, err := a.holder(ctx, c)
			return m.device, err
		})
}

func (a pathArgs) holder(ctx context.Context, c *modules.Call) (activeMount, error) {
	at, err := examine(ctx, c, a.Path)
	if err != nil {
		return activeMount{}, err
	}
	table, err := readMounts(ctx, c)
	for dir := at.path; ; dir = path.Dir(dir) {
		if m := table.at(dir); m != nil {
			return *m, err
		}
		if dir == path.Dir(dir) {
			return activeMount{dir: "/"}, err
		}
	}
}

func umount(ctx context.Context, c *modules.Call, a umountArgs) (modules.Value, error) {
	r := request{dir: a.dir(), device: a.Device, user: a.User}
	at, err := examine(ctx, c, r.dir)
	if err != nil || at.active == nil {
		return r.dir + " does not have anything mounted", err
	}
	if a.Device != "" {
		if isRight, err := at.holds(ctx, c, r); err != nil || !isRight {
			return nil, cmp.Or(err, fmt.Errorf("%s is mounted on %s, and not %s", at.active.device, r.dir, a.Device))
		}
	}
	return true, r.unmount(ctx, c)
}

func listActive(ctx context.Context, c *modules.Call, a activeArgs) (modules.Value, error) {
	table, err := readMounts(ctx, c)
	all := value.NewMap()
	for _, m := range table {
		described := modules.MapOf("device", m.device, "alt_device", m.device, "fstype", m.fstype, "opts", value.Strings(m.allOpts()))
		if a.Extended {
			major, minor, _ := strings.Cut(m.number, ":")
			value.Merge(described, modules.MapOf("mountid", m.id, "parentid", m.parent, "major", major, "minor", minor, "root", m.root,
				"opts", value.Strings(m.opts), "superopts", value.Strings(m.superOpts)), false)
		}
		all.Set(m.dir, described)
	}
	return all, err
}

func listEntries(ctx context.Context, c *modules.Call, a configArgs) (modules.Value, error) {
	file, err := hostcmd.ReadConfig(ctx, c, a.Config)
	all := value.NewMap()
	for _, line := range file.Lines() {
		if e, isEntry := parseEntry(line); isEntry {
			for all.Has(e.dir) { // as in Salt, for several swap areas
				e.dir += "_"
			}
			all.Set(e.dir, modules.MapOf("device", e.device, "fstype", e.fstype, "opts", value.Strings(e.opts), "dump", e.dump, "pass", e.pass))
		}
	}
	return all, err
}
