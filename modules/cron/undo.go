package cron

import (
	"strconv"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

const undoes = "the user's crontab"

var crontabKind = &modules.UndoKind{
	Name: "crontab", Alone: true,
	Script: shell.Function("run_crontab", "(user=$subject operand=$1\n"+crontabScript.String()+")") +
		undoScript.With(shell.Vars{"no_program": strconv.Itoa(noProgram), "no_user": strconv.Itoa(noUser)}),
}

func keeps(user string) []modules.Thing { return []modules.Thing{{Kind: crontabKind, Subject: user}} }
