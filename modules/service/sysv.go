package service

import (
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// sysv runs the scripts in /etc/init.d through service(8).
type sysv struct{}

func (sysv) system() platform.Init { return platform.Scripts }

func (sysv) ask([]string) string { return sysvScript.String() }

func (sysv) read(is properties) status {
	return status{available: is.has("HasFile"), running: is["ActiveState"] == "active", enabled: is.has("AtBoot"), doubt: is["Doubt"]}
}

func (sysv) list() string { return listInitScripts }

func (sysv) command(s *service, o order) string {
	if o.verb == enable || o.verb == disable {
		return "(" + sysvBootScript.With(shell.Vars{"name": s.name, "verb": string(o.verb)}) + ")"
	}
	return shell.Join("service", s.name, string(o.verb))
}
