package mount

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// request is something to mount.
type request struct {
	dir, device, fstype string
	opts                options
	user                string // who runs mount, and owns a new mount point
	makeDir             bool
}

func newRequest(dir, device, fstype string, opts options) request {
	return request{dir: trimDir(unescape(dir)), device: unescape(device), fstype: fstype, opts: splitOptions(unescape(opts.String()))}
}

// checkDevice refuses what mount would take for an option, or fstab for a comment.
func checkDevice(device string) error {
	if device == "" || device[0] == '-' || device[0] == '#' {
		return fmt.Errorf("%q cannot be a device or a mount point", device)
	}
	return decide.OneLine("the name", unescape(device), "")
}

func (r request) isBind() bool {
	return slices.Contains(r.opts, "bind") || slices.Contains(r.opts, "rbind")
}

func (r request) entry(dump, pass int) entry {
	return entry{r.device, r.dir, r.fstype, r.opts, strconv.Itoa(dump), strconv.Itoa(pass)}
}

func (r request) asUser(script string) string {
	if r.user == "" {
		return script
	}
	return runas.Script(runas.Options{User: r.user}, script)
}

// command returns sh that runs mount. Without a device, mount looks in fstab.
func (r request) command(first ...string) string {
	script, opts := "", options(first)
	for _, opt := range r.opts {
		// mount.cifs also takes the password from the environment, which other users cannot list.
		if key, password, _ := strings.Cut(opt, "="); (r.fstype == "cifs" || r.fstype == "smb3") && (key == "password" || key == "pass") {
			script = "export PASSWD=" + shell.Quote(password) + "\n"
		} else {
			opts = append(opts, opt)
		}
	}
	words := []string{"mount"}
	if opts.String() != "defaults" {
		words = append(words, "-o", opts.String())
	}
	if r.fstype != "" {
		words = append(words, "-t", r.fstype)
	}
	if r.device != "" {
		words = append(words, r.device)
	}
	return r.asUser(script + shell.Join(append(words, r.dir)...))
}

func (r request) makeDirScript() string {
	return hostfile.MakeDirs(r.dir, hostfile.Owner{User: r.user}, "")
}

func (r request) mount(ctx context.Context, c *modules.Call) error {
	script := r.command()
	if r.makeDir {
		script = r.makeDirScript() + script
	}
	if err := c.Do(ctx, modules.Action{Name: "mount", Script: script, Then: []modules.Probe{activeProbe, locateProbe(r.dir)}}); err != nil {
		return err
	}
	// With nofail, mount succeeds for a device that is missing.
	at, err := examine(ctx, c, r.dir)
	if err == nil && at.active == nil {
		err = fmt.Errorf("mount succeeded, but nothing is mounted on %s", r.dir)
	}
	return err
}

func (r request) remount(ctx context.Context, c *modules.Call) error {
	return c.Do(ctx, modules.Action{Name: "remount", Script: r.command("remount"), Then: []modules.Probe{activeProbe, locateProbe(r.dir)}})
}

func (r request) unmount(ctx context.Context, c *modules.Call) error {
	if err := c.Do(ctx, modules.Action{Name: "umount", Script: r.asUser(shell.Join("umount", r.dir)), Then: []modules.Probe{activeProbe, locateProbe(r.dir)}}); err != nil {
		return fmt.Errorf("Unable to unmount %s: %w", r.dir, err)
	}
	return nil
}
