package mount

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// entry is a line of fstab, without its escapes.
type entry struct {
	device, dir, fstype string
	opts                options
	dump, pass          string
}

var (
	escaper = strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`)
	escaped = regexp.MustCompile(`\\([0-3][0-7][0-7]| )`)
)

// unescape reads the octal escapes of fstab and the kernel, and the "\ " that Salt takes for a space.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		if n, err := strconv.ParseUint(code[1:], 8, 8); err == nil {
			return string([]byte{byte(n)})
		}
		return " "
	})
}

func parseEntry(line string) (entry, bool) {
	fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	if at := slices.IndexFunc(fields, func(field string) bool { return field[0] == '#' }); at == 0 || at > 3 {
		fields = fields[:at]
	}
	if len(fields) < 3 {
		return entry{}, false
	}
	fields = append(fields, []string{"defaults", "0", "0"}[min(len(fields), 6)-3:]...)
	return entry{unescape(fields[0]), trimDir(unescape(fields[1])), fields[2], splitOptions(unescape(fields[3])), fields[4], fields[5]}, true
}

func (e entry) String() string {
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%s %s\n", escaper.Replace(e.device), escaper.Replace(e.dir), e.fstype, escaper.Replace(e.opts.String()), e.dump, e.pass)
}

// fieldNames are those of match_on.
var fieldNames = []string{"device", "name", "fstype", "opts", "dump", "pass_num"}

func (e entry) fields() []string {
	return []string{plainTag(e.device), e.dir, e.fstype, options(slices.Sorted(slices.Values(e.opts))).String(), e.dump, e.pass}
}

func (e entry) matches(other entry, on []string) bool {
	ours, theirs := e.fields(), other.fields()
	for i, name := range fieldNames {
		if slices.Contains(on, name) && ours[i] != theirs[i] {
			return false
		}
	}
	return true
}

func trimDir(dir string) string { return cmp.Or(strings.TrimRight(dir, "/"), dir[:min(len(dir), 1)]) }

type configArgs struct {
	Config string `salt:"config" default:"/etc/fstab" help:"The fstab file."`
}

func (a configArgs) probes() []modules.Probe {
	return []modules.Probe{hostfile.Stat(a.Config), hostfile.Content(a.Config)}
}

// matchOn names the fields by which an entry of fstab is found.
type matchOn []string

func (m *matchOn) DecodeArg(v modules.Value, at modules.Origin) (err error) {
	if *m, err = signature.Strings(v, at); err != nil || v == "auto" {
		*m = nil
	}
	for _, name := range *m {
		if !slices.Contains(fieldNames, name) {
			return fmt.Errorf("expected auto or some of %s, not '%s'", strings.Join(fieldNames, ", "), name)
		}
	}
	return err
}

// sharedDevices are the types of which one device is often mounted in several places.
var sharedDevices = append(strings.Fields("none fusectl nfs nfs4 glusterfs btrfs"), deviceless...)

func (m matchOn) fields(fstype string) []string {
	switch {
	case len(m) > 0:
		return m
	case slices.Contains(sharedDevices, fstype):
		return []string{"name"}
	}
	return []string{"device"}
}

// What an edit does, in the words of Salt's mount.set_fstab.
const (
	present = "present"
	added   = "new"
	changed = "change"
)

// edit is a new text for fstab.
type edit struct {
	file     hostcmd.Config
	text     string
	status   string
	old      entry // the one that was found
	warnings []string
}

func (e edit) save(ctx context.Context, c *modules.Call) error { return e.file.Save(ctx, c, e.text) }

// set works out an fstab that has an entry. With keep, one that is found stays as it is.
func (a configArgs) set(ctx context.Context, c *modules.Call, wanted entry, on matchOn, keep bool) (edit, error) {
	file, err := hostcmd.ReadConfig(ctx, c, a.Config)
	if err == nil && !file.Exists() {
		err = decide.NotReady(fmt.Errorf("Bad config file %q: it does not exist", a.Config))
	}
	e, lines := edit{file: file, status: added}, file.Lines()
	for i, line := range lines {
		switch old, isEntry := parseEntry(line); {
		case !isEntry:
		case !wanted.matches(old, on.fields(wanted.fstype)):
			if old.dir == wanted.dir && path.IsAbs(old.dir) {
				e.warnings = append(e.warnings, fmt.Sprintf("%s also mounts %s on %s. Remove that entry, or set match_on to name.", a.Config, old.device, old.dir))
			}
		case !keep && !wanted.matches(old, fieldNames):
			e.status, e.old, lines[i] = changed, old, wanted.String()
		case e.status == added:
			e.status, e.old = present, old
		}
	}
	if e.status == added {
		lines = append(lines, wanted.String())
	}
	e.text = strings.Join(lines, "")
	return e, err
}

// remove works out an fstab without a mount point's entries. A device that is not "" must match too.
func (a configArgs) remove(ctx context.Context, c *modules.Call, dir, device string) (edit, error) {
	file, err := hostcmd.ReadConfig(ctx, c, a.Config)
	e := edit{file: file, status: present}
	e.text = strings.Join(slices.DeleteFunc(file.Lines(), func(line string) bool {
		old, isEntry := parseEntry(line)
		return isEntry && old.dir == trimDir(unescape(dir)) && (device == "" || plainTag(old.device) == plainTag(unescape(device)))
	}), "")
	if e.text != file.Text {
		e.status = changed
	}
	return e, err
}

type fstabAbsentArgs struct {
	Name    string `salt:"name,required" help:"The device."`
	File    string `salt:"fs_file,required" help:"The mount point."`
	MountBy string `salt:"mount_by" help:"Name the device in fstab by its device, label, uuid, partlabel or partuuid."`
	configArgs
}

func (a fstabAbsentArgs) Validate() error {
	if !slices.Contains([]string{"", "device", "label", "uuid", "partlabel", "partuuid"}, a.MountBy) {
		return fmt.Errorf("mount_by must be device, label, uuid, partlabel or partuuid, not '%s'", a.MountBy)
	}
	return cmp.Or(checkDevice(a.Name), checkDevice(a.File))
}

// spec returns the device as mount_by names it.
func (a fstabAbsentArgs) spec(ctx context.Context, c *modules.Call) (string, error) {
	key := strings.ToUpper(a.MountBy)
	if key == "" || strings.HasPrefix(a.Name, key+"=") || (key == "DEVICE" && path.IsAbs(a.Name)) {
		return a.Name, nil
	}
	found, err := locate(ctx, c, a.Name)
	if err == nil && !found.exists {
		err = decide.NotReady(fmt.Errorf("Device %s cannot be converted to %s: it was not found", a.Name, a.MountBy))
	}
	if err != nil || key == "DEVICE" {
		return found.path, err
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "mount.tag", Script: shell.Join("blkid", "-o", "value", "-s", key, found.path) + " || [ $? = 2 ]"})
	if text = strings.TrimSuffix(text, "\n"); err == nil && text == "" {
		err = decide.NotReady(fmt.Errorf("Device %s cannot be converted to %s: it has none", a.Name, a.MountBy))
	}
	return key + "=" + text, err
}

func fstabAbsent(ctx context.Context, c *modules.Call, a fstabAbsentArgs) (modules.Decision, error) {
	device, err := a.spec(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	e, err := a.remove(ctx, c, a.File, device)
	if err != nil {
		return modules.Decision{}, err
	}
	if e.status == present {
		return decide.Settled("%s has no entry for %s on %s.", a.Config, device, a.File)
	}
	return decide.Pending(decide.Outcome(nil, "%s entry will be removed from %s.", a.File, a.Config),
		decide.Outcome(modules.MapOf("persist", "removed"), "%s entry removed from %s.", a.File, a.Config),
		func(ctx context.Context) error { return e.save(ctx, c) })
}

type fstabPresentArgs struct {
	fstabAbsentArgs
	FSType    string  `salt:"fs_vfstype,required" help:"The type of file system."`
	Opts      options `salt:"fs_mntops" help:"The options: a list, or text with commas."`
	Dump      int     `salt:"fs_freq" help:"The field for dump."`
	Pass      int     `salt:"fs_passno" help:"The order in which fsck checks it."`
	Mount     bool    `salt:"mount" default:"true" help:"Mount it when its entry is added."`
	MatchOn   matchOn `salt:"match_on" help:"The fields by which the entry is found, as in mount.mounted."`
	NotChange bool    `salt:"not_change" help:"Leave an entry that is found as it is."`
}

func (a fstabPresentArgs) Validate() error {
	return cmp.Or(a.fstabAbsentArgs.Validate(), hostcmd.Word("fs_vfstype", a.FSType))
}

func fstabPresent(ctx context.Context, c *modules.Call, a fstabPresentArgs) (modules.Decision, error) {
	device, err := a.spec(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	r := newRequest(a.File, device, a.FSType, a.Opts)
	e, err := a.set(ctx, c, r.entry(a.Dump, a.Pass), a.MatchOn, a.NotChange)
	if err != nil || e.status == present {
		return modules.Decision{Outcome: modules.Outcome{Comment: fmt.Sprintf("%s entry was already in %s.", r.dir, a.Config), Warnings: e.warnings}}, err
	}
	p := plan{warnings: e.warnings}
	verb := map[string]string{added: "added", changed: "updated"}[e.status]
	p.add(step{
		predicted: fmt.Sprintf("%s entry will be %s in %s", r.dir, verb, a.Config), done: fmt.Sprintf("%s entry %s in %s", r.dir, verb, a.Config),
		key: "persist", change: e.status, do: e.save,
	})
	if a.Mount && e.status == added && path.IsAbs(r.dir) && r.fstype != "swap" {
		at, err := examine(ctx, c, r.dir)
		if err != nil {
			return modules.Decision{}, err
		}
		if at.active == nil {
			// First, so that a mount that fails is tried again by the next run, and cannot stop the next boot.
			p.steps = slices.Insert(p.steps, 0, step{predicted: "Will mount " + a.Name + " on " + r.dir, done: "Mounted " + a.Name + " on " + r.dir, do: r.mount})
		}
	}
	return p.decision(c)
}
