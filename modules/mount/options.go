package mount

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// options are mount options: a list, or text with commas.
type options []string

func (o *options) DecodeArg(v modules.Value, at modules.Origin) error {
	texts, err := signature.Strings(v, at)
	*o = splitOptions(strings.Join(texts, ","))
	return cmp.Or(err, decide.OneLine("the options", o.String(), ""))
}

func (o options) String() string { return cmp.Or(strings.Join(o, ","), "defaults") }

var oneOption = regexp.MustCompile(`(?:"[^"]*"|[^,])+`)

// splitOptions leaves the commas inside double quotes, which an SELinux context may have.
func splitOptions(text string) []string {
	opts := oneOption.FindAllString(text, -1)
	for i := range opts {
		opts[i] = strings.TrimSpace(opts[i])
	}
	return opts
}

// unlisted are the options, and the keys of options, that the kernel does not list.
var unlisted = strings.Fields(`_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect direct-io-mode
	fg group intr loop noauto nobootwait nofail nointr nonempty nouser owner pass password port private rbind reconnect remount retry rprivate
	rshared rslave secretfile shared slave soft transform_symlinks user users`)

// opposites pairs each flag that the kernel lists with the one that undoes it, which is the default.
var opposites = map[string]string{
	"ro": "rw", "nosuid": "suid", "nodev": "dev", "noexec": "exec", "sync": "async", "noatime": "atime", "nodiratime": "diratime", "relatime": "strictatime",
}

type comparisonArgs struct {
	InvisibleOptions options      `salt:"extra_mount_invisible_options" help:"Options that the kernel does not list, and whose absence therefore calls for no remount."`
	InvisibleKeys    options      `salt:"extra_mount_invisible_keys" help:"The same for options with a value, by their keys."`
	HiddenOpts       options      `salt:"hidden_opts" help:"The same as extra_mount_invisible_options."`
	IgnoreFSKeys     *modules.Map `salt:"extra_mount_ignore_fs_keys" help:"Such keys, as lists by the type of file system."`
	Translate        *modules.Map `salt:"extra_mount_translate_options" help:"How the kernel spells options, such as {tcp: proto=tcp}."`
}

func (a comparisonArgs) isUnlisted(fstype, opt string) bool {
	key, _, _ := strings.Cut(opt, "=")
	ignored, _ := a.IgnoreFSKeys.Get(fstype)
	return slices.Contains(unlisted, key) || strings.HasPrefix(strings.ToLower(opt), "x-") || (fstype == "ramfs" && key == "size") ||
		slices.Contains(a.InvisibleOptions, opt) || slices.Contains(a.HiddenOpts, opt) || slices.Contains(a.InvisibleKeys, key) ||
		slices.Contains(value.Listed(ignored), modules.Value(key))
}

var size = regexp.MustCompile(`^(?i)(\d+)([kmgt]?)$`)

// canonical returns one spelling for options that mean the same.
func canonical(opt string) string {
	key, text, _ := strings.Cut(opt, "=")
	switch key {
	case "tcp", "udp":
		return "proto=" + key
	case "nfsvers":
		return "vers=" + text
	case "mode", "umask", "fmask", "dmask", "file_mode", "dir_mode":
		return key + "=" + strings.TrimLeft(text, "0")
	case "size", "nr_inodes":
		if parts := size.FindStringSubmatch(text); parts != nil {
			n, _ := strconv.ParseUint(parts[1], 10, 64) // the greatest number, if it is too long
			n <<= map[string]int{"k": 10, "m": 20, "g": 30, "t": 40}[strings.ToLower(parts[2])]
			const page = 4096
			if key == "size" {
				n = (n + page - 1) / page
			}
			return fmt.Sprintf("%s=%d", key, n)
		}
	}
	return opt
}

// inForce reports whether a mount has an option.
func (m activeMount) inForce(opt string) bool {
	listed := m.allOpts()
	for flag, opposite := range opposites {
		if opt == opposite {
			return !slices.Contains(listed, flag)
		}
	}
	opt = canonical(opt)
	key, text, _ := strings.Cut(opt, "=")
	hasKey := false
	for _, other := range listed {
		// NFS agrees on a minor version with the server.
		if other = canonical(other); other == opt || (key == "vers" && strings.HasPrefix(other, opt+".")) {
			return true
		}
		hasKey = hasKey || strings.HasPrefix(other, key+"=")
	}
	// The kernel leaves out these defaults, and gives a share of memory in bytes.
	return (!hasKey && (opt == "uid=0" || opt == "gid=0" || opt == "mode=1777")) || (key == "size" && strings.HasSuffix(text, "%"))
}

// lacking returns the options of a request that a mount does not have.
func (a comparisonArgs) lacking(ctx context.Context, c *modules.Call, active *activeMount, r request) ([]string, error) {
	var lacks []string
	for _, opt := range r.opts {
		if spelling, found := a.Translate.Get(opt); found {
			opt = value.Str(spelling)
		}
		key, name, _ := strings.Cut(opt, "=")
		if database, isAccount := map[string]hostfile.Database{"uid": hostfile.Passwd, "gid": hostfile.Groups}[key]; isAccount && !hostfile.IsNumber(name) {
			line, err := database.Named(ctx, c, name)
			if err != nil {
				return nil, err
			}
			if fields := strings.Split(line, ":"); len(fields) > 2 {
				opt = key + "=" + fields[2]
			}
		}
		if active.fstype != "autofs" && !a.isUnlisted(r.fstype, opt) && !active.inForce(opt) {
			lacks = append(lacks, opt)
		}
	}
	return lacks, nil
}

// undoing returns the options that take back those flags of an old fstab entry which are in force, and no longer wanted.
func undoing(active *activeMount, old, wanted []string) []string {
	var undo []string
	for _, opt := range old {
		if opposite, isFlag := opposites[opt]; isFlag && opt != "relatime" && active.inForce(opt) && !slices.Contains(wanted, opt) {
			if opt == "noatime" && !slices.Contains(wanted, "strictatime") {
				undo = append(undo, "relatime") // a remount that names no such flag keeps the old one
			}
			undo = append(undo, opposite)
		}
	}
	return undo
}
