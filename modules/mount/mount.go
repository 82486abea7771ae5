// Package mount manages Linux's mounts, swap and fstab.
package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// Register adds the mount states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[mountedArgs]{
		Name: "mount.mounted", Help: "Makes sure that a device is mounted with these options, and is in fstab. A watch remounts it.",
		Ignores: []string{"bind_mount_copy_active_opts"}, Decide: warnings.Collect(mounted), OnWatch: remountOnWatch,
	})
	modules.AddState(r, modules.State[unmountedArgs]{Name: "mount.unmounted", Help: "Makes sure that nothing is mounted on a directory.", Decide: unmounted})
	modules.AddState(r, modules.State[swapArgs]{Name: "mount.swap", Help: "Makes sure that a swap device or file is in use, and is in fstab.", Decide: swap})
	modules.AddState(r, modules.State[fstabPresentArgs]{Name: "mount.fstab_present", Undo: "the file", Help: "Makes sure that fstab has an entry.", Ignores: []string{"fs_mount"}, Decide: fstabPresent})
	modules.AddState(r, modules.State[fstabAbsentArgs]{Name: "mount.fstab_absent", Undo: "the file", Help: "Makes sure that fstab has no entry for a device on a mount point.", Decide: fstabAbsent})
	registerFunctions(r)
	registerSwapFunctions(r)
}

type dirArgs struct {
	Name string `salt:"name,required" help:"The mount point."`
}

func (a dirArgs) Validate() error { return hostcmd.Absolute("the mount point", unescape(a.Name)) }

func (a dirArgs) dir() string { return trimDir(unescape(a.Name)) }

type userArgs struct {
	User string `salt:"user" help:"The user who runs the command."`
}

type mountedArgs struct {
	dirArgs
	Device  string  `salt:"device,required" help:"A path, a tag such as UUID=..., or a server's export."`
	FSType  string  `salt:"fstype,required" help:"The type of file system."`
	MakeDir bool    `salt:"mkmnt" help:"Make the mount point if it is missing."`
	Opts    options `salt:"opts,credentials" help:"The options: a list, or text with commas."`
	Dump    int     `salt:"dump" help:"fstab's field for dump."`
	Pass    int     `salt:"pass_num" help:"The order in which fsck checks it."`
	configArgs
	Persist bool `salt:"persist" default:"true" help:"Keep an entry in fstab."`
	Mount   bool `salt:"mount" default:"true" help:"If false, only fstab and the mount point are managed."`
	userArgs
	MatchOn     matchOn  `salt:"match_on" help:"The fields by which the entry is found: some of device, name, fstype, opts, dump and pass_num. By default device, but name for tmpfs, NFS, Btrfs and their like."`
	DeviceNames []string `salt:"device_name_regex" help:"Regular expressions for other devices that may stay mounted there."`
	comparisonArgs
}

func (a mountedArgs) Validate() error {
	for _, pattern := range a.DeviceNames {
		if _, err := pyre.Compile(pattern, 0); err != nil {
			return fmt.Errorf("device_name_regex: %w", err)
		}
	}
	return cmp.Or(a.dirArgs.Validate(), checkDevice(a.Device), hostcmd.Word("fstype", a.FSType))
}

func (a mountedArgs) request() request {
	r := newRequest(a.Name, a.Device, a.FSType, a.Opts)
	r.user, r.makeDir = a.User, a.MakeDir
	return r
}

func mounted(ctx context.Context, c *modules.Call, a mountedArgs) (modules.Decision, error) {
	r, probes := a.request(), a.probes()
	if isLocal(r.device) {
		probes = append(probes, locateProbe(r.device))
	}
	at, err := examine(ctx, c, r.dir, probes...)
	var e edit
	if err == nil && a.Persist {
		e, err = a.set(ctx, c, r.entry(a.Dump, a.Pass), a.MatchOn, false)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	var p plan
	switch {
	case !a.Mount && !at.exists && a.MakeDir:
		p.add(step{predicted: r.dir + " would be created, but not mounted", done: r.dir + " was created, not mounted", do: func(ctx context.Context, c *modules.Call) error {
			return c.Do(ctx, modules.Action{Name: "mkdir", Script: r.makeDirScript(), Repeatable: true})
		}})
	case !a.Mount:
		p.say(r.dir + " is left as it is")
	case at.active != nil:
		err = a.adjust(ctx, c, &p, at, e.old)
	case !at.exists && !a.MakeDir:
		return decide.Undecided(c, decide.NotReady(errors.New("Mount directory is not present")))
	default:
		p.add(step{r.dir + " would be mounted", "Target was successfully mounted", "mount", true, r.mount})
	}
	if err != nil {
		return modules.Decision{}, err
	}
	// fstab comes last: an entry that cannot be mounted could stop the next boot.
	p.persist(e)
	return p.decision(c)
}

// adjust adds the steps for a mount point on which something is mounted. old is its entry in fstab.
func (a mountedArgs) adjust(ctx context.Context, c *modules.Call, p *plan, at point, old entry) error {
	r := a.request()
	isRight, err := a.allowsDevice(at.active.device)
	if err == nil && !isRight {
		isRight, err = at.holds(ctx, c, r)
	}
	if err != nil {
		return err
	}
	if !isRight {
		why := fmt.Sprintf("Forced unmount because devices don't match. Wanted: %s, current: %s", r.device, at.active.device)
		p.add(step{at.active.device + " would be unmounted", at.active.device + " was unmounted", "umount", why, r.unmount})
		p.add(step{r.device + " would be mounted", "Target was successfully mounted", "mount", true, r.mount})
		return nil
	}
	lacks, err := a.lacking(ctx, c, at.active, r)
	undo := undoing(at.active, old.opts, r.opts)
	// Only fstab can tell that a share of memory has changed.
	if i := slices.IndexFunc(r.opts, func(opt string) bool { return strings.HasSuffix(opt, "%") }); i >= 0 && old.dir != "" && !slices.Contains(old.opts, r.opts[i]) {
		lacks = append(lacks, r.opts[i])
	}
	if err != nil || len(lacks)+len(undo) == 0 {
		p.say("Target was already mounted")
		return err
	}
	because := fmt.Sprintf("because options (%s) changed", options(slices.Compact(slices.Sorted(slices.Values(slices.Concat(lacks, undo))))))
	if strings.HasPrefix(r.fstype, "nfs") || strings.HasPrefix(r.fstype, "fuse") || r.fstype == "cvfs" {
		p.add(step{"Unmount and mount would be forced " + because, "Target was unmounted", "umount", "Forced unmount and mount " + because, r.unmount})
		p.add(step{predicted: r.device + " would be mounted", done: "Target was successfully mounted", do: r.mount})
	} else {
		r.opts = slices.Concat(undo, r.opts)
		p.add(step{"Remount would be forced " + because, "Target was remounted", "umount", "Forced remount " + because, r.remount})
	}
	p.add(step{do: a.warnOfLacking})
	return nil
}

func (a mountedArgs) allowsDevice(device string) (bool, error) {
	for _, pattern := range a.DeviceNames {
		expression, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, err
		}
		if match, err := expression.Match(device); match != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (a mountedArgs) warnOfLacking(ctx context.Context, c *modules.Call) error {
	at, err := examine(ctx, c, a.dir())
	if err != nil || at.active == nil {
		return err
	}
	lacks, err := a.lacking(ctx, c, at.active, a.request())
	if len(lacks) > 0 {
		c.Log(modules.Warning, fmt.Sprintf("The kernel does not list %s for %s, so each run will remount it. If that option is in force, name it in extra_mount_invisible_options.", options(lacks), a.dir()))
	}
	return err
}

func remountOnWatch(ctx context.Context, c *modules.Call, a mountedArgs) (modules.Decision, error) {
	r := a.request()
	at, err := examine(ctx, c, r.dir)
	if err != nil || at.active == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "%s is not mounted", r.dir)}, err
	}
	return decide.Pending(decide.Outcome(nil, "%s would be remounted", r.dir), decide.Outcome(nil, "%s remounted", r.dir),
		func(ctx context.Context) error { return r.remount(ctx, c) })
}

type unmountedArgs struct {
	dirArgs
	Device string `salt:"device" help:"Remove only this device's entry from fstab."`
	configArgs
	Persist bool `salt:"persist" help:"Remove the entry from fstab too."`
	userArgs
}

func unmounted(ctx context.Context, c *modules.Call, a unmountedArgs) (modules.Decision, error) {
	r := request{dir: a.dir(), user: a.User}
	at, err := examine(ctx, c, r.dir, a.probes()...)
	if err != nil {
		return modules.Decision{}, err
	}
	var p plan
	if at.active == nil {
		p.say("Target was already unmounted")
	} else {
		p.add(step{"Mount point " + r.dir + " is mounted but should not be", "Target was successfully unmounted", "umount", true, r.unmount})
		p.add(step{do: func(ctx context.Context, c *modules.Call) error {
			at, err := examine(ctx, c, r.dir)
			if err == nil && at.active != nil {
				err = fmt.Errorf("One file system was unmounted from %s, but %s is mounted below it", r.dir, at.active.device)
			}
			return err
		}})
	}
	if a.Persist {
		e, err := a.remove(ctx, c, a.Name, a.Device)
		if err != nil {
			return modules.Decision{}, err
		}
		if e.status == present {
			p.say("fstab entry not found")
		} else {
			p.add(step{"Its entry would be removed from fstab", "Removed target from fstab", "persist", "purged", e.save})
		}
	}
	return p.decision(c)
}
