package lvm

import (
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type displayArgs struct {
	Name string `salt:"name,alias=pvname,alias=vgname,alias=lvname" help:"Only this one: a device, a volume group, or /dev/GROUP/VOLUME."`
}

type devicesArgs struct {
	Devices devices `salt:"devices,required" help:"A list of devices, or text with commas."`
}

type pvCreateArgs struct {
	devicesArgs
	pvOptions
}

type resizeArgs struct {
	Size    string `salt:"size" help:"Such as 10G, or +1G."`
	Path    string `salt:"lvpath,required" help:"The volume, as /dev/GROUP/VOLUME."`
	Extents string `salt:"extents" help:"Instead of size: such as 100, or +100%FREE."`
	Force   bool   `salt:"force" help:"Allow the volume to shrink."`
	resizeOptions
}

func (a resizeArgs) Validate() error {
	if (a.Size == "") == (a.Extents == "") {
		return errors.New("either size or extents must be given")
	}
	return hostcmd.Word("lvpath", a.Path)
}

// removal does what a state has decided, and returns what LVM said.
func removal(ctx context.Context, decision modules.Decision, err error) (modules.Value, error) {
	done, err := hostcmd.Perform(ctx, decision, err)
	if said, found := done.Changes.Get("removed"); found {
		return said, err
	}
	return done.Comment, err
}

func registerFunctions(r *modules.Registry) {
	display := func(name, what string, t table) {
		lookup.Add(r, modules.Function[displayArgs]{Name: name, Help: "Describes " + what + ".", Ignores: []string{"quiet"}},
			func(ctx context.Context, c *modules.Call, a displayArgs) (modules.Value, error) {
				return t.only(ctx, c, a.Name)
			})
	}
	display("lvm.pvdisplay", "physical volumes", physicalVolumes)
	display("lvm.vgdisplay", "volume groups", volumeGroups)
	display("lvm.lvdisplay", "logical volumes", logicalVolumes)
	lookup.Add(r, modules.Function[struct{}]{Name: "lvm.version", Help: "Returns LVM's version."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "lvm.version", Script: needLVM + "lvm version"})
			first, _, _ := strings.Cut(text, "\n")
			_, version, _ := strings.Cut(first, ":")
			return strings.TrimSpace(version), err
		})
	registerPhysicalFunctions(r)
	lookup.Add(r, modules.Function[vgPresentArgs]{Name: "lvm.vgcreate", Help: "Makes a volume group, and describes it."},
		func(ctx context.Context, c *modules.Call, a vgPresentArgs) (modules.Value, error) {
			return a.create(ctx, c)
		})
	lookup.Add(r, modules.Function[extendArgs]{Name: "lvm.vgextend", Help: "Adds devices to a volume group."},
		func(ctx context.Context, c *modules.Call, a extendArgs) (modules.Value, error) {
			said, err := a.extend(ctx, c, a.Devices)
			return modules.MapOf("Output from vgextend", said), err
		})
	lookup.Add(r, modules.Function[groupArgs]{Name: "lvm.vgremove", Help: "Removes a volume group, with all its logical volumes."},
		func(ctx context.Context, c *modules.Call, a groupArgs) (modules.Value, error) {
			decision, err := vgAbsent(ctx, c, a)
			return removal(ctx, decision, err)
		})
	lookup.Add(r, modules.Function[createArgs]{Name: "lvm.lvcreate", Help: "Makes a logical volume, and describes it."},
		func(ctx context.Context, c *modules.Call, a createArgs) (modules.Value, error) {
			return a.create(ctx, c)
		})
	lookup.Add(r, modules.Function[volumeArgs]{Name: "lvm.lvremove", Help: "Removes a logical volume."},
		func(ctx context.Context, c *modules.Call, a volumeArgs) (modules.Value, error) {
			decision, err := lvAbsent(ctx, c, a)
			return removal(ctx, decision, err)
		})
	resizing := func(command, help string) {
		lookup.Add(r, modules.Function[resizeArgs]{Name: "lvm." + command, Help: help}, func(ctx context.Context, c *modules.Call, a resizeArgs) (modules.Value, error) {
			return a.resize(ctx, c, command, a.Path, sizeArgs{a.Size, a.Extents}, a.Force)
		})
	}
	resizing("lvresize", "Changes the size of a logical volume.")
	resizing("lvextend", "Makes a logical volume larger.")
}

func registerPhysicalFunctions(r *modules.Registry) {
	each := func(ctx context.Context, all devices, state func(deviceArgs) (modules.Decision, error)) (modules.Value, error) {
		for _, device := range all {
			decision, err := state(deviceArgs{device})
			if _, err := hostcmd.Perform(ctx, decision, err); err != nil {
				return nil, err
			}
		}
		return true, nil
	}
	lookup.Add(r, modules.Function[pvCreateArgs]{Name: "lvm.pvcreate", Help: "Makes physical volumes of the devices that are none."},
		func(ctx context.Context, c *modules.Call, a pvCreateArgs) (modules.Value, error) {
			return each(ctx, a.Devices, func(d deviceArgs) (modules.Decision, error) { return pvPresent(ctx, c, pvPresentArgs{d, a.pvOptions}) })
		})
	lookup.Add(r, modules.Function[devicesArgs]{Name: "lvm.pvremove", Help: "Removes LVM's label from devices."},
		func(ctx context.Context, c *modules.Call, a devicesArgs) (modules.Value, error) {
			return each(ctx, a.Devices, func(d deviceArgs) (modules.Decision, error) { return pvAbsent(ctx, c, d) })
		})
	lookup.Add(r, modules.Function[devicesArgs]{Name: "lvm.pvresize", Help: "Makes physical volumes as large as their devices."},
		func(ctx context.Context, c *modules.Call, a devicesArgs) (modules.Value, error) {
			_, err := run(ctx, c, "pvresize", true, a.Devices...)
			return true, err
		})
}
