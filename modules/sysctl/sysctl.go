// Package sysctl sets Linux kernel parameters, now and for later boots. It needs no sysctl(8).
package sysctl

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the sysctl functions and state.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[persistArgs]{
		Name: "sysctl.present", Undo: "the running value and the file",
		Help: "Makes sure that a kernel parameter has a value, now and after a reboot.", Decide: present,
	})
	lookup.Add(r, modules.Function[nameArgs]{Name: "sysctl.get", Help: "Returns a kernel parameter's value."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			live, err := hostfile.Read(ctx, c, procPath(a.Name))
			if err == nil && !live.Exists() {
				err = fmt.Errorf("sysctl %s does not exist", a.Name)
			}
			return strings.TrimRight(live.Text, "\n"), err
		})
	lookup.Add(r, modules.Function[assignArgs]{Name: "sysctl.assign", Help: "Sets a kernel parameter until the next boot."},
		func(ctx context.Context, c *modules.Call, a assignArgs) (modules.Value, error) {
			return modules.MapOf(a.Name, a.text()), a.assign(ctx, c)
		})
	lookup.Add(r, modules.Function[persistArgs]{Name: "sysctl.persist", Help: "Sets a kernel parameter, now and for later boots. Returns 'Updated' or 'Already set'."},
		func(ctx context.Context, c *modules.Call, a persistArgs) (modules.Value, error) {
			decision, err := present(ctx, c, a)
			if err != nil || decision.Act == nil {
				return "Already set", err
			}
			_, err = decision.Do(ctx)
			return "Updated", err
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "sysctl.default_config", Help: "Returns the file in which sysctl.persist keeps values."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			return defaultConfig(ctx, c)
		})
}

type nameArgs struct {
	Name string `salt:"name,required" help:"The parameter, such as vm.swappiness."`
}

var validName = regexp.MustCompile(`^\w[\w@:+-]*([./][\w@:+-]+)+$`)

func (a nameArgs) Validate() error {
	if !validName.MatchString(a.Name) {
		return fmt.Errorf("%.80q is not a kernel parameter's name", a.Name)
	}
	return nil
}

// procPath follows sysctl.d(5): if the first separator is a dot, dots and slashes change places.
func procPath(name string) string {
	if at := strings.IndexAny(name, "./"); at >= 0 && name[at] == '.' {
		name = strings.NewReplacer(".", "/", "/", ".").Replace(name)
	}
	return "/proc/sys/" + name
}

type assignArgs struct {
	nameArgs
	// A Value, because changes give it back as it came.
	Value modules.Value `salt:"value,required" help:"A number, or text."`
}

func (a assignArgs) text() string { return strings.TrimSpace(value.Str(a.Value)) }

func (a assignArgs) Validate() error {
	switch a.Value.(type) {
	case nil, bool, *modules.List, *modules.Map:
		return fmt.Errorf("the value of %s must be a number or text, not %s", a.Name, value.Repr(a.Value))
	}
	return errors.Join(a.nameArgs.Validate(), decide.OneLine("the value", a.text(), ""))
}

// assign writes with cat, which unlike a shell gives the kernel's reason for a refusal.
func (a assignArgs) assign(ctx context.Context, c *modules.Call) error {
	script := fmt.Sprintf(`p=%s; [ -f "$p" ] || { echo 'sysctl %s does not exist' >&2; exit 1; }; cat >"$p"`, hostfile.Word(procPath(a.Name)), a.Name)
	if err := c.Do(ctx, modules.Action{Name: "assign", Script: script, Stdin: []byte(a.text() + "\n"), Keeps: a.keeps()}); err != nil {
		return fmt.Errorf("Failed to set %s to %s: %w", a.Name, a.text(), err)
	}
	return nil
}

// same compares values as the kernel reads them: it prints tabs between numbers, and 0x10 as 16.
func same(a, b string) bool {
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), func(a, b string) bool {
		m, errA := strconv.ParseInt(a, 0, 64)
		n, errB := strconv.ParseInt(b, 0, 64)
		return a == b || (errA == nil && errB == nil && m == n)
	})
}

type persistArgs struct {
	assignArgs
	Config string `salt:"config" help:"The file to keep it in. The default is /etc/sysctl.d/99-salt.conf with systemd, else /etc/sysctl.conf."`
}

func (a persistArgs) Validate() error {
	if a.Config != "" && !strings.HasPrefix(a.Config, "/") {
		return fmt.Errorf("config must be an absolute path, not %.80q", a.Config)
	}
	return a.assignArgs.Validate()
}

func defaultConfig(ctx context.Context, c *modules.Call) (string, error) {
	systemd, err := hostfile.Lookup(ctx, c, "/run/systemd/system")
	if systemd.IsDir() {
		return "/etc/sysctl.d/99-salt.conf", err
	}
	return "/etc/sysctl.conf", err
}

// withSetting returns a file's text in which every line for a parameter has the value, and at least one does.
func withSetting(text, name, wanted string) string {
	var edited strings.Builder
	found := false
	for line := range strings.Lines(text) {
		// A leading dash only says that a failure is to be ignored.
		key, old, isSetting := strings.Cut(strings.TrimSpace(line), "=")
		if key = strings.TrimSpace(key); isSetting && procPath(strings.TrimPrefix(key, "-")) == procPath(name) {
			if found = true; !same(old, wanted) {
				line = key + " = " + wanted + "\n"
			}
		}
		edited.WriteString(line)
	}
	if found {
		return edited.String()
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + name + " = " + wanted + "\n"
}

func present(ctx context.Context, c *modules.Call, a persistArgs) (modules.Decision, error) {
	live, err := hostfile.Read(ctx, c, procPath(a.Name))
	if err == nil && a.Config == "" {
		a.Config, err = defaultConfig(ctx, c)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	config, err := hostfile.Read(ctx, c, a.Config)
	if err != nil {
		return modules.Decision{}, err
	}
	change := hostfile.Change{Path: a.Config, MakeDirs: true, DirMode: "0755"}
	if !config.Exists() {
		config.Text, change.Mode = "#\n# Kernel sysctl configuration\n#\n", "0644"
	}
	change.Data = []byte(withSetting(config.Text, a.Name, a.text()))
	isLive, isKept := live.Exists() && same(live.Text, a.text()), string(change.Data) == config.Text
	if isLive && isKept {
		return decide.Settled("Sysctl value %s = %s is already set", a.Name, a.text())
	}
	predicted := decide.Outcome(nil, "Sysctl option %s set to be changed to %s", a.Name, a.text())
	if isLive {
		predicted.Comment += " in " + a.Config + "; the running system has that value"
	}
	// The kernel comes first, so that a value which it refuses is not kept for the next boot.
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (done modules.Outcome, err error) {
		updated := decide.Outcome(modules.MapOf(a.Name, a.Value), "Updated sysctl value %s = %s", a.Name, a.text())
		if !isLive {
			if err := a.assign(ctx, c); err != nil {
				return done, err
			}
			done.Changes = updated.Changes
		}
		if !isKept {
			if err := hostfile.Overwrite(ctx, c, config.Info, change); err != nil {
				return done, fmt.Errorf("Could not write to %s: %w", a.Config, err)
			}
		}
		return updated, nil
	}}, nil
}
