package manifest

import (
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// recordKind has no state, as the record is plan's own: nobody else's change of it is worth a refusal.
var recordKind = &modules.UndoKind{
	Name: "listing", Alone: true,
	Script: shell.Function("save", `eval "$data"; [ ! -e "$r" ] || cp "$r" "$entry/saved"`) +
		shell.Function("restore", `eval "$data"; [ -d "${r%/*}" ] || return 0
if [ -e "$entry/saved" ]; then cp "$entry/saved" "$r" && rm -f "$r.new"; return; fi
rm -f "$r" "$r.new" && { rmdir "${r%/*}" "${r%/*/*}" "${r%/*/*/*}" 2>/dev/null || :; }`),
}

// RecordThing is the host's record, which must not say after an undo that the archive is extracted.
func (p Place) RecordThing() modules.Thing {
	return modules.Thing{Kind: recordKind, Subject: p.Dir, Data: p.recordPath()}
}
