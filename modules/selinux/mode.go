package selinux

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

const (
	configFile = "/etc/selinux/config"

	enforcing  = "Enforcing"
	permissive = "Permissive"
	disabled   = "Disabled"
)

var enforceProbe = modules.Probe{Name: "selinux.enforce", Script: "[ ! -e /sys/fs/selinux/enforce ] || cat /sys/fs/selinux/enforce"}

func registerMode(r *modules.Registry) {
	modules.AddState(r, modules.State[modeArgs]{Name: "selinux.mode", Help: "Makes sure that SELinux has this mode, now and after a reboot.", Decide: setMode})
	lookup.Add(r, modules.Function[struct{}]{Name: "selinux.getenforce", Help: "Returns Enforcing, Permissive or Disabled."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) { return liveMode(ctx, c) })
	lookup.Add(r, modules.Function[struct{}]{Name: "selinux.getconfig", Help: "Returns the mode for the next boot, or None."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			config, err := hostcmd.ReadConfig(ctx, c, configFile)
			return modeIn(config), err
		})
	lookup.Add(r, modules.Function[modeArgs]{Name: "selinux.setenforce", Help: "Sets the mode, now and after a reboot. Returns the mode that is in force."},
		func(ctx context.Context, c *modules.Call, a modeArgs) (modules.Value, error) {
			decision, err := setMode(ctx, c, a)
			if _, err := hostcmd.Perform(ctx, decision, err); err != nil {
				return nil, err
			}
			return liveMode(ctx, c)
		})
}

type mode string

func (m *mode) DecodeArg(v modules.Value, _ modules.Origin) error {
	switch text := strings.ToLower(value.Str(v)); text {
	case "enforcing", "1", "on", "true":
		*m = enforcing
	case "permissive", "0", "off", "false":
		*m = permissive
	case "disabled":
		*m = disabled
	default:
		return fmt.Errorf("expected enforcing, permissive or disabled, not '%s'", text)
	}
	return nil
}

type modeArgs struct {
	Mode mode `salt:"name,required,alias=mode" help:"enforcing, permissive or disabled."`
}

func liveMode(ctx context.Context, c *modules.Call) (string, error) {
	text, err := hostcmd.Ask(ctx, c, enforceProbe)
	return cmp.Or(map[string]string{"1": enforcing, "0": permissive}[strings.TrimSpace(text)], disabled), err
}

var modeLine = regexp.MustCompile(`(?m)^[ \t]*SELINUX=[ \t]*(\w*).*$`)

func modeIn(config hostcmd.Config) modules.Value {
	var m mode
	if found := modeLine.FindStringSubmatch(config.Text); found == nil || m.DecodeArg(found[1], modules.Origin{}) != nil {
		return nil
	}
	return string(m)
}

func setMode(ctx context.Context, c *modules.Call, a modeArgs) (modules.Decision, error) {
	if _, err := c.Host.Look(ctx, enforceProbe, hostfile.Stat(configFile), hostfile.Content(configFile)); err != nil {
		return modules.Decision{}, err
	}
	live, err := liveMode(ctx, c)
	config, configErr := hostcmd.ReadConfig(ctx, c, configFile)
	// Only a boot turns SELinux on or off. Until then, permissive is the nearest to off.
	wanted, reachable := string(a.Mode), string(a.Mode)
	if live == disabled {
		reachable = disabled
	} else if wanted == disabled {
		reachable = permissive
	}
	isKept := modeIn(config) == wanted || (wanted == disabled && !config.Exists())
	var later []string
	if reachable != wanted {
		later = []string{fmt.Sprintf("SELinux is %s until the host is rebooted; only then can it be %s.", reachable, wanted)}
	}
	var unreached error
	if live == disabled && wanted != disabled {
		unreached = modules.Failf("%s asks for %s, but SELinux is off, and only a reboot can turn it on", configFile, wanted)
	}
	switch err = cmp.Or(err, configErr); {
	case err != nil:
		return modules.Decision{}, err
	case !isKept && !config.Exists():
		return modules.Decision{}, decide.NotReady(fmt.Errorf("%s does not exist: install an SELinux policy", configFile))
	case isKept && live == reachable:
		return modules.Decision{Outcome: modules.Outcome{Comment: "SELinux is already in " + live + " mode", Warnings: later}}, unreached
	}
	var old modules.Value = live
	if live == reachable {
		old = modeIn(config)
	}
	changes := modules.MapOf("old", old, "new", wanted)
	return modules.Decision{Outcome: decide.Outcome(changes, "SELinux mode is set to be changed to %s", wanted), Act: func(ctx context.Context) (done modules.Outcome, err error) {
		if live != reachable {
			if err := c.Do(ctx, modules.Action{Name: "setenforce", Script: "setenforce " + reachable, Repeatable: true}); err != nil {
				return done, err
			}
			done.Changes = changes
		}
		if !isKept {
			line := "SELINUX=" + strings.ToLower(wanted)
			text := config.Text + line + "\n"
			if modeLine.MatchString(config.Text) {
				text = modeLine.ReplaceAllLiteralString(config.Text, line)
			}
			if err := config.Save(ctx, c, text); err != nil {
				return done, err
			}
		}
		return modules.Outcome{Comment: "SELinux has been set to " + wanted + " mode", Changes: changes, Warnings: later}, unreached
	}}, nil
}
