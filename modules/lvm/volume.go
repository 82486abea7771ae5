package lvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

type volumeArgs struct {
	Name  string `salt:"name,required,alias=lvname" help:"The logical volume."`
	Group string `salt:"vgname,required" help:"Its volume group. For a thin volume, GROUP/POOL."`
}

func (a volumeArgs) Validate() error {
	return checkNames(append(strings.SplitN(a.Group, "/", 2), a.Name)...)
}

func (a volumeArgs) group() string {
	group, _, _ := strings.Cut(a.Group, "/")
	return group
}

func (a volumeArgs) path() string { return "/dev/" + a.group() + "/" + a.Name }

type sizeArgs struct {
	Size    string `salt:"size" help:"Such as 10G, or a number of MiB."`
	Extents string `salt:"extents" help:"Instead of size: a number of extents, or such as 100%FREE. A volume is never resized to such a share."`
}

func (a sizeArgs) flag() string {
	if a.Size != "" {
		return "--size=" + a.Size
	}
	return "--extents=" + a.Extents
}

var sizeForm = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?)(?:([skmgtp])(?:i?b)?)?$`)

// inExtents returns the wanted size, rounded up as LVM does. It is 0 if there is none, or it is a share.
func (a sizeArgs) inExtents(extentKiB int64) int64 {
	if parts := sizeForm.FindStringSubmatch(a.Size); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // the pattern has checked it
		kiB := map[string]float64{"s": 0.5, "k": 1, "": 1 << 10, "m": 1 << 10, "g": 1 << 20, "t": 1 << 30, "p": 1 << 40}[strings.ToLower(parts[2])]
		return int64(math.Ceil(number * kiB / float64(extentKiB)))
	}
	extents, _ := strconv.ParseInt(a.Extents, 10, 64)
	return extents
}

type createArgs struct {
	volumeArgs
	sizeArgs
	Snapshot   string       `salt:"snapshot" help:"For the state, the name of a snapshot to make of the volume. For the function, the volume to make a snapshot of."`
	Physical   string       `salt:"pv" help:"The physical volumes to put it on, with spaces between them."`
	ThinVolume bool         `salt:"thinvolume" help:"Make a thin volume."`
	ThinPool   bool         `salt:"thinpool" help:"Make a thin pool."`
	Force      bool         `salt:"force" help:"Answer LVM's questions with yes, and allow the volume to shrink."`
	More       *modules.Map `salt:",kwargs" help:"Options of lvcreate, such as stripes."`
}

func (a createArgs) flags() ([]string, error) {
	return flags(a.More, "activate chunksize contiguous discards stripes stripesize minor persistent mirrors monitor permission poolmetadatasize readahead regionsize type virtualsize zero",
		"nosync noudevsync ignoremonitoring thin")
}

var extentsForm = regexp.MustCompile(`^(?i)(\d+|\+?\d+%(VG|FREE|PVS|ORIGIN))$`)

func (a createArgs) Validate() error {
	switch {
	case a.Size != "" && a.Extents != "":
		return errors.New("Only one of extents or size can be specified")
	case a.Size != "" && !sizeForm.MatchString(a.Size):
		return fmt.Errorf("size must be such as 10G, not '%s'", a.Size)
	case a.Extents != "" && !extentsForm.MatchString(a.Extents):
		return fmt.Errorf("extents must be a number or such as 100%%FREE, not '%s'", a.Extents)
	case a.ThinVolume && (a.ThinPool || a.Extents != ""):
		return errors.New("a thin volume takes neither thinpool nor extents")
	}
	_, err := a.flags()
	return cmp.Or(err, a.volumeArgs.Validate(), checkNames(cmp.Or(a.Snapshot, a.Name)))
}

func (a createArgs) create(ctx context.Context, c *modules.Call) (modules.Value, error) {
	words, err := a.flags()
	if err != nil || a.sizeArgs == (sizeArgs{}) {
		return nil, cmp.Or(err, errors.New("a new logical volume needs size or extents"))
	}
	switch {
	case a.ThinVolume:
		words = append(words, "--thin", "--name="+a.Name, "--virtualsize="+a.Size, a.Group)
	case a.ThinPool:
		words = append(words, "--thinpool="+a.Name, a.flag(), a.Group)
	case a.Snapshot != "":
		words = append(words, "--snapshot", "--name="+a.Name, a.flag(), a.Group+"/"+a.Snapshot)
	default:
		words = append(words, "--name="+a.Name, a.flag(), a.Group)
	}
	for device := range strings.FieldsSeq(a.Physical) {
		words = append(words, hostfile.Operand(device))
	}
	return logicalVolumes.create(ctx, c, a.path(), "lvcreate", a.Force, words)
}

type resizeOptions struct {
	ResizeFS bool `salt:"resizefs" help:"Resize its file system too."`
}

func (o resizeOptions) resize(ctx context.Context, c *modules.Call, command, path string, size sizeArgs, force bool) (modules.Value, error) {
	words := []string{size.flag(), path}
	if o.ResizeFS {
		words = append(words, "--resizefs")
	}
	if force {
		words = append(words, "--force")
	}
	said, err := run(ctx, c, command, force, words...)
	return modules.MapOf("Output from "+command, said), err
}

type lvPresentArgs struct {
	createArgs
	resizeOptions
}

func lvPresent(ctx context.Context, c *modules.Call, a lvPresentArgs) (modules.Decision, error) {
	if a.Snapshot != "" {
		a.Name, a.Snapshot = a.Snapshot, a.Name
	}
	if _, err := c.Host.Look(ctx, logicalVolumes.probe, volumeGroups.probe); err != nil {
		return modules.Decision{}, err
	}
	volume, err := logicalVolumes.find(ctx, c, a.path())
	group, groupErr := volumeGroups.find(ctx, c, a.group())
	if err = cmp.Or(err, groupErr); err != nil {
		return modules.Decision{}, err
	}
	what := "Logical Volume " + a.Name
	if !volume.exists() {
		return change("created", what, func(ctx context.Context) (modules.Value, error) { return a.create(ctx, c) })
	}
	have, err := volume.number("Current Logical Extents Associated")
	extentKiB, sizeErr := group.number("Physical Extent Size (kB)")
	if err = cmp.Or(err, sizeErr); err != nil {
		return modules.Decision{}, fmt.Errorf("cannot read the size of %s: %w", a.path(), err)
	}
	// LVM also rounds up to whole stripes.
	given, _ := a.More.Get("stripes")
	stripes, _ := strconv.ParseInt(value.Str(given), 10, 64)
	switch want := a.inExtents(extentKiB); {
	case want == 0 || a.Snapshot != "" || (have >= want && have < want+max(stripes, 1)): // a snapshot is listed with its origin's size
		return decide.Settled("%s already present", what)
	case want < have && !a.Force:
		return modules.Decision{}, errors.New("To reduce a Logical Volume option 'force' must be True.")
	}
	return change("resized", what, func(ctx context.Context) (modules.Value, error) {
		return a.resize(ctx, c, "lvresize", a.path(), a.sizeArgs, a.Force)
	})
}

func lvAbsent(ctx context.Context, c *modules.Call, a volumeArgs) (modules.Decision, error) {
	if found, err := logicalVolumes.find(ctx, c, a.path()); err != nil || !found.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Logical Volume %s already absent", a.Name)}, err
	}
	return change("removed", "Logical Volume "+a.Name, func(ctx context.Context) (modules.Value, error) {
		return run(ctx, c, "lvremove", true, a.group()+"/"+a.Name)
	})
}
