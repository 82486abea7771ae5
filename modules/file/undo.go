package file

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const undoesPaths = "the contents, owner, mode, ACL and label of what it changes or removes, and it deletes what it made"

// undoOfState returns the mark of a state. All but two change files, and say which.
func undoOfState(name string) string {
	if name == "file.exists" || name == "file.missing" || name == "file.accumulated" {
		return ""
	}
	return undoesPaths
}

// undoableFunctions change files, and say which.
var undoableFunctions = strings.Fields(`append blockreplace chgrp chown comment copy lchown line link makedirs makedirs_perms mkdir move patch
	prepend remove rename replace restorecon rmdir set_mode set_selinux_context symlink touch truncate uncomment write`)

func undoOfFunction(name string) string {
	if slices.Contains(undoableFunctions, name) {
		return undoesPaths
	}
	return ""
}

// keeping returns what adds things to those of a decision.
func keeping(things ...modules.Thing) func(modules.Decision, error) (modules.Decision, error) {
	return func(decision modules.Decision, err error) (modules.Decision, error) {
		decision.Keeps = slices.Concat(decision.Keeps, things)
		return decision, err
	}
}

// attributesOf is the thing that a chown or chmod of the entry changes.
func attributesOf(file hostfile.Entry) modules.Thing {
	if file.Kind == hostfile.Link {
		return undo.OwnAttributes(file.Path)
	}
	return undo.Attributes(file.Path)
}

// replacing is the things that change if a path makes way for something new, perhaps to a backup.
func replacing(name, backup string) []modules.Thing {
	if backup == "" {
		return []modules.Thing{undo.Tree(name)}
	}
	return undo.All(undo.Tree, backupPath(name, backup), name)
}

// keepsOfTree returns what file.recurse changes. A new folder stands for all that is put into it.
func keepsOfTree(top string, topIsNew bool, parts []part, unwanted cleaning) (things []modules.Thing) {
	if topIsNew {
		things = append(things, undo.Member(top))
	}
	for _, p := range parts {
		if p.old.Self.Exists() {
			things = append(things, p.Keeps...)
		} else {
			things = append(things, undo.Member(p.path))
		}
	}
	return append(things, undo.All(undo.Tree, unwanted.remaining...)...)
}
