package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// status is what a host says of a service.
type status struct {
	systemd                     bool
	id                          string // the unit's own name, of which the service's may be an alias
	available, running, enabled bool
	starting                    bool // or waiting to be restarted after a failure
	masked, runtimeMasked       bool
	stale                       bool // systemd has yet to read a change to the unit's files
}

var nameForm = regexp.MustCompile(`^[A-Za-z0-9_\\][A-Za-z0-9_\\:.@+-]*$`)

// isValidName keeps out what systemctl would expand or refuse, which would spoil the answers for all other services.
func isValidName(name string) bool { return len(name) <= 200 && nameForm.MatchString(name) }

var unitSuffix = regexp.MustCompile(`\.(service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$`)

func unitName(name string) string {
	if unitSuffix.MatchString(name) {
		return name
	}
	return name + ".service"
}

// isTemplate reports a name such as "getty@", which systemctl cannot show.
func isTemplate(name string) bool {
	return strings.HasSuffix(unitSuffix.ReplaceAllString(name, ""), "@")
}

// statusKind asks about services. An answer is "Key=value" lines: systemd's properties, and some of our own.
var statusKind = &modules.ProbeKind{Name: "service.status", Script: askStatus, Split: splitStatus}

func askStatus(names []string) string {
	const unitsAtOnce = 1000
	var pairs, units, shows []string
	for _, name := range names {
		pairs = append(pairs, name, unitName(name))
		if isTemplate(name) {
			name = "default.target" // a placeholder, so that each name still has one block of output
		}
		units = append(units, unitName(name))
	}
	for some := range slices.Chunk(units, unitsAtOnce) {
		shows = append(shows, "systemctl show -p Id,LoadState,ActiveState,UnitFileState,NeedDaemonReload,SourcePath -- "+shell.Join(some...))
	}
	if len(shows) > 0 {
		shows[len(shows)-1] = "exec " + shows[len(shows)-1] // saves a process, as show_units runs in a subshell
	}
	return shell.Args(pairs...) + shell.Function("show_units", strings.Join(shows, " && echo && ")) + statusScript.String()
}

func splitStatus(names []string, merged modules.Output) ([]modules.Output, error) {
	if merged.Status != 0 {
		return slices.Repeat([]modules.Output{merged}, len(names)), nil
	}
	system, rest, _ := strings.Cut(merged.Stdout, "\n")
	blocks := make([]string, len(names))
	if system == "systemd" {
		if blocks = strings.SplitN(rest, "\n\n", len(names)+1); len(blocks) <= len(names) {
			return nil, errors.New("systemctl did not answer for every service")
		}
		rest = blocks[len(names)]
	}
	ours := map[string]string{}
	for line := range strings.Lines(rest) {
		name, property, _ := strings.Cut(line, " ")
		ours[name] += property
	}
	answers := make([]modules.Output, len(names))
	for i, name := range names {
		if isTemplate(name) {
			blocks[i] = ""
		}
		answers[i].Stdout = "Init=" + system + "\n" + blocks[i] + "\n" + ours[name]
	}
	return answers, nil
}

// enabledStates are those for which "systemctl is-enabled" succeeds, which is what Salt asks.
var enabledStates = []string{"enabled", "enabled-runtime", "static", "alias", "indirect", "generated", "transient"}

func parseStatus(answer string) status {
	is := map[string]string{}
	for line := range strings.Lines(answer) {
		key, content, _ := strings.Cut(strings.TrimSpace(line), "=")
		is[key] = content
	}
	fileState := is["UnitFileState"] + is["TemplateState"]
	loaded := (is["LoadState"] != "" && is["LoadState"] != "not-found") || (fileState != "" && fileState != "not-found")
	s := status{
		systemd:       is["Init"] == "systemd",
		id:            is["Id"],
		running:       slices.Contains([]string{"active", "reloading", "refreshing"}, is["ActiveState"]),
		starting:      is["ActiveState"] == "activating",
		enabled:       slices.Contains(enabledStates, fileState),
		masked:        is["Masked"] != "",
		runtimeMasked: is["RuntimeMasked"] != "",
	}
	s.available = loaded || s.running || is["HasFile"] != ""
	s.stale = s.systemd && (is["NeedDaemonReload"] == "yes" || (!loaded && is["HasFile"] != ""))
	if !s.systemd || strings.Contains(is["SourcePath"], "init.d/") {
		s.enabled = is["AtBoot"] != ""
	}
	return s
}

// find looks at a service, in one request that other states share. One whose name is impossible is not available.
func find(ctx context.Context, c *modules.Call, name, sig string) (*service, error) {
	s := &service{name: name, call: c, sig: sig}
	if !isValidName(name) {
		return s, nil
	}
	return s, s.look(ctx)
}

func (s *service) probe() modules.Probe { return modules.Probe{Kind: statusKind, Subject: s.name} }

func (s *service) look(ctx context.Context) error {
	out, err := s.call.Look(ctx, s.probe())
	if err != nil {
		return err
	}
	if err := out.Err(); err != nil {
		return fmt.Errorf("Failed to get information on unit '%s': %w", s.name, err)
	}
	if s.status = parseStatus(out.Stdout); s.sig != "" && !s.systemd {
		s.running, err = s.hasProcess(ctx)
	}
	return err
}

func (s *service) hasProcess(ctx context.Context) (bool, error) {
	pattern, err := pyre.Compile(s.sig, 0)
	if err != nil {
		return false, err
	}
	out, err := s.call.Look(ctx, modules.Probe{Name: "service.processes", Script: `for line in /proc/[0-9]*/cmdline; do tr '\0' ' ' <"$line" && echo; done 2>/dev/null; :`})
	if err != nil {
		return false, err
	}
	for line := range strings.Lines(out.Stdout) {
		if match, err := pattern.Search(strings.TrimSpace(line)); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}
