package service

import (
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/snapshot"
)

// A service is stopped, enabled and masked in its turn. It is started only when all else is back, as the file that
// made it fail is older than the order that it failed on.
var (
	stateKind = &modules.UndoKind{Name: "service", Script: snapshot.Functions + snapshot.Links + undoScript.String() + undoStateScript.String(), Alone: true}
	startKind = &modules.UndoKind{Name: "start", Script: undoScript.String() + undoStartScript.String(), Alone: true, Last: true}
	// restartKind has a service read the files that are back.
	restartKind = &modules.UndoKind{Name: "restart", Script: undoScript.String() + undoRestartScript.String(), Alone: true, Last: true}
)

const daemonReload = "systemctl daemon-reload"

// unitFiles has systemd read those that are back.
var unitFiles = modules.Thing{Subject: "systemd", Kind: &modules.UndoKind{Name: "reload", Script: shell.Function("restore", daemonReload), Alone: true, Last: true}}

// keeps names what the action of that name changes.
func (s *service) keeps(action verb) []modules.Thing {
	subject := s.name
	if s.hasUnits {
		subject = unitName(s.name)
	}
	// One spelling for all states, as it is the first that counts for the kinds that come last.
	if s.id != "" {
		subject = s.id
	}
	data := "init=" + string(s.driver.system()) + "\n"
	things := []modules.Thing{{Kind: stateKind, Subject: subject, Data: data}}
	again := s.onWatch
	switch action {
	case enable, disable, mask, unmask:
		return things
	case restart, reload, forceReload:
		again = action
	}
	if s.sig != "" && !s.hasUnits {
		return append(things, modules.CannotUndo("whether "+s.name+" runs, which only its sig tells"))
	}
	if again == stop { // the first half of a full restart
		again = restart
	}
	if again != "" {
		things = append(things, modules.Thing{Kind: restartKind, Subject: subject, Data: data + shell.Function("again", s.command(order{verb: again}))})
	}
	return append(things, modules.Thing{Kind: startKind, Subject: subject, Data: data})
}
