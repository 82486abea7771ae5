// Package lvm manages physical volumes, volume groups and logical volumes.
package lvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

// Register adds the lvm states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[pvPresentArgs]{Name: "lvm.pv_present", Help: "Makes sure that a device is a physical volume.", Decide: pvPresent})
	modules.AddState(r, modules.State[deviceArgs]{Name: "lvm.pv_absent", Help: "Makes sure that a device is not a physical volume. It must be in no volume group.", Decide: pvAbsent})
	modules.AddState(r, modules.State[vgPresentArgs]{Name: "lvm.vg_present", Help: "Makes sure that a volume group exists, and has these devices.", Decide: vgPresent})
	modules.AddState(r, modules.State[groupArgs]{Name: "lvm.vg_absent", Help: "Removes a volume group, with all its logical volumes.", Decide: vgAbsent})
	modules.AddState(r, modules.State[lvPresentArgs]{Name: "lvm.lv_present", Help: "Makes sure that a logical volume exists, and has this size.", Decide: lvPresent})
	modules.AddState(r, modules.State[volumeArgs]{Name: "lvm.lv_absent", Help: "Removes a logical volume.", Decide: lvAbsent})
	registerFunctions(r)
}

// run runs one of LVM's commands, and returns what it said. Unless yes is set, its questions are answered with no.
func run(ctx context.Context, c *modules.Call, command string, yes bool, words ...string) (string, error) {
	if yes {
		words = append([]string{"--yes"}, words...)
	}
	text, err := hostcmd.Run(ctx, c, modules.Action{Name: "lvm " + command, Script: needLVM + "lvm " + command + " " + shell.Join(words...)})
	return strings.Join(hostcmd.Lines(text), "\n"), err
}

// flags turns further arguments into options, if they are among known. Those in bare take no value.
func flags(given *modules.Map, known, bare string) ([]string, error) {
	var words []string
	for key, v := range given.All() {
		switch name := value.Str(key); {
		case slices.Contains(strings.Fields(bare), name):
			if value.Truth(v) {
				words = append(words, "--"+name)
			}
		case !slices.Contains(strings.Fields(known), name):
			return nil, fmt.Errorf("'%s' is not an argument; the further options are %s", name, strings.Join(strings.Fields(known+" "+bare), ", "))
		case v == true:
			words = append(words, "--"+name+"=y")
		case v == false:
			words = append(words, "--"+name+"=n")
		case v != nil:
			words = append(words, "--"+name+"="+value.Str(v))
		}
	}
	return words, nil
}

var validName = regexp.MustCompile(`^[\w+.][\w+.-]*$`)

func checkNames(names ...string) error {
	for _, name := range names {
		if !validName.MatchString(name) {
			return fmt.Errorf("%.80q is not a name for LVM", name)
		}
	}
	return nil
}

// devices are a list of paths, or text with commas.
type devices []string

func (d *devices) DecodeArg(v modules.Value, at modules.Origin) error {
	texts, err := signature.Strings(v, at)
	for _, device := range strings.FieldsFunc(strings.Join(texts, ","), func(r rune) bool { return r == ',' }) {
		device = strings.TrimSpace(device)
		*d, err = append(*d, device), cmp.Or(err, hostcmd.Absolute("a device", device))
	}
	return err
}

// change is the decision to run a command, whose report goes into the changes under key.
func change(key, what string, do func(context.Context) (modules.Value, error)) (modules.Decision, error) {
	return modules.Decision{Outcome: decide.Outcome(nil, "%s is set to be %s", what, key), Act: func(ctx context.Context) (modules.Outcome, error) {
		report, err := do(ctx)
		if err != nil {
			return modules.Outcome{}, fmt.Errorf("%s could not be %s: %w", what, key, err)
		}
		return decide.Outcome(modules.MapOf(key, report), "%s was %s", what, key), nil
	}}, nil
}

type deviceArgs struct {
	Name string `salt:"name,required" help:"The device."`
}

func (a deviceArgs) Validate() error { return hostcmd.Absolute("the device", a.Name) }

type pvOptions struct {
	Force bool         `salt:"force" default:"true" help:"Wipe a file system that is on the device. If false, that is an error."`
	More  *modules.Map `salt:",kwargs" help:"Options of pvcreate, such as dataalignment."`
}

func (o pvOptions) flags() ([]string, error) {
	return flags(o.More, "metadatasize dataalignment dataalignmentoffset pvmetadatacopies metadatacopies metadataignore restorefile labelsector setphysicalvolumesize", "norestorefile")
}

type pvPresentArgs struct {
	deviceArgs
	pvOptions
}

func (a pvPresentArgs) Validate() error {
	_, err := a.flags()
	return cmp.Or(err, a.deviceArgs.Validate())
}

func pvPresent(ctx context.Context, c *modules.Call, a pvPresentArgs) (modules.Decision, error) {
	words, err := a.flags()
	if err != nil {
		return modules.Decision{}, err
	}
	if found, err := findPhysical(ctx, c, a.Name); err != nil || found.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Physical Volume %s already present", a.Name)}, err
	}
	return change("created", "Physical Volume "+a.Name, func(ctx context.Context) (modules.Value, error) {
		_, err := run(ctx, c, "pvcreate", a.Force, append(words, a.Name)...)
		return true, err
	})
}

func pvAbsent(ctx context.Context, c *modules.Call, a deviceArgs) (modules.Decision, error) {
	if found, err := findPhysical(ctx, c, a.Name); err != nil || !found.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Physical Volume %s does not exist", a.Name)}, err
	}
	return change("removed", "Physical Volume "+a.Name, func(ctx context.Context) (modules.Value, error) {
		_, err := run(ctx, c, "pvremove", true, a.Name)
		return true, err
	})
}

type groupArgs struct {
	Name string `salt:"name,required,alias=vgname" help:"The volume group."`
}

func (a groupArgs) Validate() error { return checkNames(a.Name) }

type extendArgs struct {
	groupArgs
	Devices devices `salt:"devices" help:"Its physical volumes: a list, or text with commas."`
	Force   bool    `salt:"force" help:"Answer LVM's questions with yes."`
}

func (a extendArgs) extend(ctx context.Context, c *modules.Call, devices []string) (string, error) {
	return run(ctx, c, "vgextend", a.Force, append([]string{a.Name}, devices...)...)
}

type vgPresentArgs struct {
	extendArgs
	More *modules.Map `salt:",kwargs" help:"Options of vgcreate, such as physicalextentsize."`
}

func (a vgPresentArgs) flags() ([]string, error) {
	return flags(a.More, "addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes metadatatype vgmetadatacopies metadatacopies physicalextentsize zero", "")
}

func (a vgPresentArgs) Validate() error {
	_, err := a.flags()
	return cmp.Or(err, a.groupArgs.Validate())
}

// create runs a command, and returns the new row with what it said.
func (t table) create(ctx context.Context, c *modules.Call, name, command string, yes bool, words []string) (modules.Value, error) {
	said, err := run(ctx, c, command, yes, words...)
	if err != nil {
		return nil, err
	}
	report, err := t.only(ctx, c, name)
	report.Set("Output from "+command, said)
	return report, err
}

func (a vgPresentArgs) create(ctx context.Context, c *modules.Call) (modules.Value, error) {
	words, err := a.flags()
	if err != nil || a.Devices == nil {
		return nil, cmp.Or(err, errors.New("a new volume group needs devices"))
	}
	return volumeGroups.create(ctx, c, a.Name, "vgcreate", a.Force, slices.Concat(words, []string{a.Name}, a.Devices))
}

func vgPresent(ctx context.Context, c *modules.Call, a vgPresentArgs) (modules.Decision, error) {
	if _, err := c.Host.Look(ctx, volumeGroups.probe, physicalVolumes.probe); err != nil {
		return modules.Decision{}, err
	}
	group, err := volumeGroups.find(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if !group.exists() {
		return change("created", "Volume Group "+a.Name, func(ctx context.Context) (modules.Value, error) { return a.create(ctx, c) })
	}
	changes := value.NewMap()
	var lacking []string
	for _, device := range a.Devices {
		volume, err := findPhysical(ctx, c, device)
		switch owner := volume.text(groupColumn); {
		case err != nil || !volume.exists():
			return modules.Decision{}, cmp.Or(err, decide.NotReady(fmt.Errorf("pv %s is not present", device)))
		case owner == "" || strings.HasPrefix(owner, "#orphans"):
			lacking = append(lacking, device)
			changes.Set(device, "added to "+a.Name)
		case owner != a.Name:
			return modules.Decision{}, fmt.Errorf("%s is part of %s", device, owner)
		}
	}
	if lacking == nil {
		return decide.Settled("Volume Group %s already present", a.Name)
	}
	return decide.Pending(decide.Outcome(changes, "Volume Group %s is set to be extended", a.Name), decide.Outcome(changes, "Volume Group %s was extended", a.Name),
		func(ctx context.Context) error {
			_, err := a.extend(ctx, c, lacking)
			return err
		})
}

func vgAbsent(ctx context.Context, c *modules.Call, a groupArgs) (modules.Decision, error) {
	if found, err := volumeGroups.find(ctx, c, a.Name); err != nil || !found.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Volume Group %s already absent", a.Name)}, err
	}
	return change("removed", "Volume Group "+a.Name, func(ctx context.Context) (modules.Value, error) { return run(ctx, c, "vgremove", true, a.Name) })
}
