package kmod

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

const (
	systemdConfig = "/etc/modules-load.d/salt_managed.conf"
	plainConfig   = "/etc/modules"
)

var (
	loadedProbe = modules.Probe{Name: "kmod.loaded", Script: "cat /proc/modules"}
	// A container, and a kernel whose package has been removed, have no such list.
	builtInProbe   = modules.Probe{Name: "kmod.built_in", Script: `list=/lib/modules/$(uname -r)/modules.builtin; [ ! -e "$list" ] || cat "$list"`}
	availableProbe = modules.Probe{Name: "kmod.available", Script: `cd "/lib/modules/$(uname -r)" && find . -name '*.ko' -o -name '*.ko.*'`}
)

// canonical spells a name as the kernel does.
func canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

// module is a line of /proc/modules.
type module struct {
	name, size, users string
	usedBy            []string
}

func (m module) is(name string) bool { return m.name == canonical(name) }

type moduleList []module

func (l moduleList) has(name string) bool {
	return slices.ContainsFunc(l, func(m module) bool { return m.is(name) })
}

func readLoaded(ctx context.Context, c *modules.Call) (moduleList, error) {
	text, err := hostcmd.Ask(ctx, c, loadedProbe)
	var loaded moduleList
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) > 3 {
			loaded = append(loaded, module{f[0], f[1], f[2], strings.FieldsFunc(f[3], func(r rune) bool { return r == ',' || r == '-' })})
		}
	}
	return loaded, err
}

// readFiles returns the names of the modules whose files a probe lists.
func readFiles(ctx context.Context, c *modules.Call, probe modules.Probe) ([]string, error) {
	text, err := hostcmd.Ask(ctx, c, probe)
	names := hostcmd.Lines(text)
	for i, file := range names {
		name, _, _ := strings.Cut(path.Base(file), ".ko")
		names[i] = canonical(name)
	}
	return names, err
}

// kernel is a host's modules, and its list of those to load at boot.
type kernel struct {
	loaded  moduleList
	builtIn []string
	config  hostcmd.Config
}

func readKernel(ctx context.Context, c *modules.Call) (k kernel, err error) {
	host, _, err := platform.With(ctx, c, loadedProbe, builtInProbe,
		hostfile.Stat(systemdConfig), hostfile.Content(systemdConfig), hostfile.Stat(plainConfig), hostfile.Content(plainConfig))
	if err != nil {
		return k, err
	}
	if k.loaded, err = readLoaded(ctx, c); err != nil {
		return k, err
	}
	if k.builtIn, err = readFiles(ctx, c, builtInProbe); err != nil {
		return k, err
	}
	config := plainConfig
	if host.Init == platform.Systemd {
		config = systemdConfig
	}
	k.config, err = hostcmd.ReadConfig(ctx, c, config)
	return k, err
}

func (k kernel) isBuiltIn(name string) bool { return slices.Contains(k.builtIn, canonical(name)) }

// nameIn returns the module of a line of the list, or "".
func nameIn(line string) string {
	if words := strings.Fields(line); len(words) > 0 && !strings.ContainsAny(words[0][:1], "#;") {
		return words[0]
	}
	return ""
}

func (k kernel) persists(name string) bool {
	return slices.ContainsFunc(k.config.Lines(), func(line string) bool { return canonical(nameIn(line)) == canonical(name) })
}
