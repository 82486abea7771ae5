package sysctl

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

//go:embed sh/*.sh
var scripts embed.FS

// A parameter of the network may be what has locked the operator out, so a host may put it back alone.
var parameterKind = &modules.UndoKind{Name: "sysctl", Script: shell.Load(scripts, "undo").String(), Alone: true}

func (a nameArgs) keeps() []modules.Thing {
	return []modules.Thing{{Kind: parameterKind, Subject: a.Name, Data: procPath(a.Name)}}
}
