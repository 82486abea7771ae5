package service

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// systemd uses only what version 219, of RHEL 7, has.
type systemd struct{}

func (systemd) system() platform.Init { return platform.Systemd }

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

// ask puts a block of systemctl's own lines for each service first.
func (systemd) ask(names []string) string {
	const unitsAtOnce = 1000
	var units, shows []string
	for _, name := range names {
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
	return shell.Function("show_units", strings.Join(shows, " && echo && ")) + systemdScript.String()
}

// fixedStates are those of a unit file that enabling and disabling do not change.
// "systemctl is-enabled", which is what Salt asks, succeeds for them.
var fixedStates = []string{"static", "alias", "indirect", "generated", "transient"}

func (systemd) read(is properties) status {
	fileState := cmp.Or(is["TemplateState"], is["UnitFileState"])
	loaded := (is["LoadState"] != "" && is["LoadState"] != "not-found") || (fileState != "" && fileState != "not-found")
	s := status{
		id:             is["Id"],
		running:        slices.Contains([]string{"active", "reloading", "refreshing"}, is["ActiveState"]),
		unsettled:      is["ActiveState"] == "activating",
		fixedAtBoot:    slices.Contains(fixedStates, fileState),
		runtimeEnabled: fileState == "enabled-runtime",
		masked:         is.has("Masked"),
		runtimeMasked:  is.has("RuntimeMasked"),
		hasUnits:       true,
	}
	s.available = loaded || s.running || is.has("HasFile")
	s.enabled = fileState == "enabled" || s.runtimeEnabled || s.fixedAtBoot
	if strings.Contains(is["SourcePath"], "init.d/") {
		s.enabled, s.fixedAtBoot = is.has("AtBoot"), false
	}
	if is["NeedDaemonReload"] == "yes" || (!loaded && is.has("HasFile")) {
		s.prepare = "systemctl daemon-reload"
	}
	return s
}

func (systemd) list() string {
	return "systemctl list-unit-files --no-legend --full || exit\n" + listInitScripts
}

func (systemd) command(s *service, o order) string {
	unit := unitName(s.name)
	// systemctl will not enable or disable a unit by its alias.
	if (o.verb == enable || o.verb == disable) && s.id != "" {
		unit = s.id
	}
	words := []string{"systemctl"}
	if o.noBlock {
		words = append(words, "--no-block")
	}
	if o.runtime || (o.verb == disable && s.runtimeEnabled) {
		words = append(words, "--runtime")
	}
	return shell.Join(append(words, string(o.verb), "--", unit)...)
}
