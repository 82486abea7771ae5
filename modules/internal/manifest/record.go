package manifest

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Record is what the host remembers of the last extraction. Without one, the archive is fetched and listed again.
type Record struct {
	Sum     string
	Members Members
	// Unfinished is set if an extraction began and did not end, so that a member may be cut short.
	Unfinished bool
}

// Describes reports whether the record lists this archive. One with no known checksum is taken to be the same.
func (r Record) Describes(sum hostfile.Sum) bool {
	return r.Members != nil && (sum.Hex == "" || sum.Hex == r.Sum)
}

// Place is one state's extraction, which has a record of its own.
type Place struct {
	Dir     string
	Sources []string
	Options Options
}

// recordPath returns sh that sets $r. Root does not write to the home of the user who ran sudo.
func (p Place) recordPath() string {
	key := shell.Join(append(append([]string{p.Dir}, p.Sources...), p.Options.Filters()...)...)
	return `r=/dev/null/none; [ ! -O "$HOME" ] || r=$HOME/.cache/plan/archives/` + hostfile.SumData(hostfile.SHA256, []byte(key)).Hex[:32] + "\n"
}

// RecordProbe is the probe that [Place.ReadRecord] asks.
func (p Place) RecordProbe() modules.Probe {
	return modules.Probe{Name: "archive.record", Script: p.recordPath() + `if [ -e "$r.new" ]; then echo unfinished; elif [ -e "$r" ]; then cat "$r"; fi`}
}

// BeginRecord returns sh that takes the record from standard input. A host that cannot keep it goes without.
func (p Place) BeginRecord() string {
	return p.recordPath() + `(umask 077; mkdir -p "${r%/*}" && cat >"$r.new") 2>/dev/null` + "\n"
}

// EndRecord is sh that says that the extraction has ended.
const EndRecord = `[ ! -e "$r.new" ] || mv -f "$r.new" "$r"` + "\n"

// recordEnd shows that a record is whole.
const recordEnd = "\x00end"

// Encode returns the input of [Place.BeginRecord].
func (r Record) Encode() []byte {
	data := []byte(r.Sum)
	for _, m := range r.Members {
		data = append(append(data, 0, m.Kind), m.Name...)
	}
	return append(data, recordEnd...)
}

// ReadRecord returns the record, which is empty if the host has none.
func (p Place) ReadRecord(ctx context.Context, c *modules.Call) (Record, error) {
	out, err := c.Look(ctx, p.RecordProbe())
	return ParseRecord(out), err
}

// ParseRecord reads the answer to [Place.RecordProbe].
func ParseRecord(out modules.Output) Record {
	text, whole := strings.CutSuffix(out.Stdout, recordEnd)
	if !whole || out.Truncated {
		return Record{Unfinished: out.Stdout == "unfinished\n"}
	}
	fields := strings.Split(text, "\x00")
	kept := Record{Sum: fields[0]}
	for _, field := range fields[1:] {
		if field != "" {
			kept.Members = append(kept.Members, Member{field[0], field[1:]})
		}
	}
	return kept
}
