package service

import (
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// openRC is the init system of Alpine and Gentoo.
type openRC struct{}

func (openRC) system() platform.Init { return platform.OpenRC }

func (openRC) ask([]string) string { return openRCScript.String() }

func (openRC) read(is properties) status {
	const started, stopping, starting, inactive = "0", "4", "8", "16" // exit statuses of "rc-service NAME status"
	s := status{available: is.has("HasFile"), running: is["Status"] == started, enabled: is.has("AtBoot"), doubt: is["Doubt"]}
	s.crashed = !s.running && is.has("MarkedStarted")
	s.unsettled = s.crashed || slices.Contains([]string{stopping, starting, inactive}, is["Status"])
	return s
}

func (openRC) list() string { return "rc-service --list" }

func (openRC) command(s *service, o order) string {
	run := "rc-service " + shell.Quote(s.name)
	switch {
	case o.verb == enable:
		return shell.Join("rc-update", "add", s.name, "default")
	case o.verb == disable:
		return "(" + openRCDisableScript.With(shell.Vars{"name": s.name}) + ")"
	case o.verb == forceReload:
		// OpenRC has no such order. A reload that fails must not become a restart, which would stop the service.
		return fmt.Sprintf("if %[1]s describe 2>&1 | grep -q ' reload:'; then %[1]s reload; else %[1]s restart; fi", run)
	case o.verb == start && s.crashed:
		// "start" would say that it has already been started, and succeed.
		return run + " restart"
	}
	return run + " " + string(o.verb)
}
