package service

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// A listing picks services. Systemd lists the state of all its units at once; other systems are asked about each service.
type listing struct {
	name, help string
	// units is a command that prints the units that are picked.
	units string
	picks func(s status) bool
	// withScripts adds the init scripts beside systemd that are picked.
	withScripts bool
}

func registerLists(r *modules.Registry) {
	const unitFiles = "systemctl list-unit-files --no-legend --full --state="
	for _, l := range []listing{
		{"running", "Returns the names of the services that run.", "systemctl list-units --no-legend --full --plain --state=running", func(s status) bool { return s.running }, false},
		{"enabled", "Returns the names of the services that start at boot.", unitFiles + "enabled", func(s status) bool { return s.enabled && !s.fixedAtBoot }, true},
		{"disabled", "Returns the names of the services that do not start at boot.", unitFiles + "disabled", func(s status) bool { return !s.enabled && !s.masked }, true},
		{"static", "Returns the names of the systemd units that cannot be enabled.", unitFiles + "static", func(status) bool { return false }, false},
	} {
		lookup.Add(r, modules.Function[struct{}]{Name: "service.get_" + l.name, Help: l.help}, l.list)
	}
}

func (l listing) list(ctx context.Context, c *modules.Call, _ struct{}) (value.Value, error) {
	host, err := platform.Of(ctx, c)
	if err != nil {
		return nil, err
	}
	var picked, candidates []string
	if host.Init == platform.Systemd {
		picked, candidates, err = l.askSystemd(ctx, c)
	} else {
		candidates, err = allNames(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	var probes []modules.Probe
	for _, name := range candidates {
		if isValidName(name) {
			probes = append(probes, modules.Probe{Kind: statusKind, Subject: name})
		}
	}
	answers, err := c.Host.Look(ctx, probes...)
	for i, answer := range answers {
		s := &service{name: probes[i].Subject, call: c}
		if err := s.read(ctx, answer); err != nil {
			return nil, err
		}
		if l.name == "running" && s.doubt != "" {
			c.Log(modules.Warning, "service.get_running leaves out "+s.name+", which may run: "+s.doubt)
		} else if l.picks(s.status) {
			picked = append(picked, s.name)
		}
	}
	slices.Sort(picked)
	return value.Strings(slices.Compact(picked)), err
}

// askSystemd returns the units that are picked, and the init scripts that are yet to be asked about.
func (l listing) askSystemd(ctx context.Context, c *modules.Call) (units, scripts []string, err error) {
	// Newer versions of systemctl fail if they list nothing.
	script := l.units + " || systemctl list-units >/dev/null || exit\necho =\n"
	if l.withScripts {
		script += listInitScripts
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "service.units", Script: script})
	listed, rest, _ := strings.Cut("\n"+text, "\n=\n")
	for line := range strings.Lines(listed) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasSuffix(words[0], ".scope") {
			units = append(units, strings.TrimSuffix(words[0], ".service"))
		}
	}
	return units, strings.Fields(rest), err
}
