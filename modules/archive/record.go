package archive

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// record is what the host remembers of the last extraction. Without one, the archive is fetched and listed again.
type record struct {
	sum     string
	members members
	// unfinished is set if an extraction began and did not end, so that a member may be cut short.
	unfinished bool
}

// describes reports whether the record lists this archive. One with no known checksum is taken to be the same.
func (r record) describes(sum hostfile.Sum) bool {
	return r.members != nil && (sum.Hex == "" || sum.Hex == r.sum)
}

// recordPath returns sh that sets $r. Root does not write to the home of the user who ran sudo.
func (a *args) recordPath() string {
	key := shell.Join(append(append([]string{a.Name}, a.Source.Sources...), a.Options.filters()...)...)
	return `r=/dev/null/none; [ ! -O "$HOME" ] || r=$HOME/.cache/plan/archives/` + hostfile.SumData(hostfile.SHA256, []byte(key)).Hex[:32] + "\n"
}

func (a *args) recordProbe() modules.Probe {
	return modules.Probe{Name: "archive.record", Script: a.recordPath() + `if [ -e "$r.new" ]; then echo unfinished; elif [ -e "$r" ]; then cat "$r"; fi`}
}

// beginRecord returns sh that takes the record from standard input. A host that cannot keep it goes without.
func (a *args) beginRecord() string {
	return a.recordPath() + `(umask 077; mkdir -p "${r%/*}" && cat >"$r.new") 2>/dev/null` + "\n"
}

const endRecord = `[ ! -e "$r.new" ] || mv -f "$r.new" "$r"` + "\n"

// recordEnd shows that a record is whole.
const recordEnd = "\x00end"

func (r record) encode() []byte {
	data := []byte(r.sum)
	for _, m := range r.members {
		data = append(append(data, 0, m.kind), m.name...)
	}
	return append(data, recordEnd...)
}

func (a *args) readRecord(ctx context.Context, c *modules.Call) (record, error) {
	out, err := c.Look(ctx, a.recordProbe())
	text, whole := strings.CutSuffix(out.Stdout, recordEnd)
	if err != nil || !whole || out.Truncated {
		return record{unfinished: out.Stdout == "unfinished\n"}, err
	}
	fields := strings.Split(text, "\x00")
	kept := record{sum: fields[0]}
	for _, field := range fields[1:] {
		if field != "" {
			kept.members = append(kept.members, member{field[0], field[1:]})
		}
	}
	return kept, nil
}
