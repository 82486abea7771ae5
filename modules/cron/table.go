package cron

import (
	"regexp"
	"slices"
	"strings"
)

// These are Salt's, so that either program can take over the other's crontab.
const (
	marker        = "# Lines below here are managed by Salt, do not edit"
	identifierTag = "SALT_CRON_IDENTIFIER"
	disabledTag   = "#DISABLED#"
)

// kind is a kind of entry. Salt writes them in this order.
type kind int

const (
	unknown kind = iota
	variable
	timed
	special
)

// entry is a job with the comments above it, a variable, or lines that are neither.
type entry struct {
	kind kind
	job
	name, value string // of a variable
	lines       []string
}

type job struct {
	schedule            string // five fields, or one such as @daily
	command             string
	comment, identifier string
	disabled            bool
}

// table is a crontab. Only what is below the marker is managed, and entries that no state names keep their text.
type table struct {
	unmanaged []string
	entries   []entry
}

var (
	variableLine = regexp.MustCompile(`^\s*([^\s=#@*][^\s=]*)\s*=\s*(.*?)\s*$`)
	jobLine      = regexp.MustCompile(`^\s*(@\S+|[^\s#@]\S*(?:\s+\S+){4})\s+(\S.*?)\s*$`)
)

func parseTable(text string) *table {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	start := slices.Index(lines, marker)
	if start < 0 {
		return &table{unmanaged: lines}
	}
	t := &table{unmanaged: lines[:start]}
	var above []string
	flush := func(lines ...string) {
		if lines = append(above, lines...); len(lines) > 0 {
			t.entries = append(t.entries, entry{lines: lines})
		}
		above = nil
	}
	for _, line := range lines[start+1:] {
		bare, disabled := strings.CutPrefix(line, disabledTag)
		if match := variableLine.FindStringSubmatch(line); match != nil {
			flush()
			t.entries = append(t.entries, entry{kind: variable, name: match[1], value: match[2], lines: []string{line}})
		} else if match := jobLine.FindStringSubmatch(bare); match != nil {
			j := job{schedule: strings.Join(strings.Fields(match[1]), " "), command: match[2], disabled: disabled}
			j.comment, j.identifier = parseComments(above)
			t.entries, above = append(t.entries, entry{kind: j.kind(), job: j, lines: append(above, line)}), nil
		} else if strings.HasPrefix(line, "#") && !disabled {
			// Of two identifiers in a row, the first one's job was commented out or removed by hand.
			if _, identifier := parseComments(above); identifier != "" && strings.Contains(line, identifierTag) {
				flush()
			}
			above = append(above, line)
		} else {
			flush(line)
		}
	}
	flush()
	return t
}

func parseComments(lines []string) (comment, identifier string) {
	for _, line := range lines {
		text, tagged, found := strings.Cut(line, identifierTag+":")
		if comment += text + "\n"; found {
			identifier = strings.TrimSpace(tagged)
		}
	}
	return plainComment(comment), identifier
}

// plainComment returns a comment as it is read back from a crontab.
func plainComment(comment string) string {
	lines := strings.Split(comment, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(strings.TrimLeft(line, "# \t"), " \t")
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

func (j job) kind() kind {
	if strings.HasPrefix(j.schedule, "@") {
		return special
	}
	return timed
}

func (j job) entry() entry {
	header := j.comment
	if j.identifier != "" {
		header = strings.TrimPrefix(header+" "+identifierTag+":"+j.identifier, " ")
	}
	var lines []string
	for line := range strings.Lines(header) {
		lines = append(lines, "# "+strings.TrimSuffix(line, "\n"))
	}
	line := j.schedule + " " + j.command
	if j.disabled {
		line = disabledTag + line
	}
	return entry{kind: j.kind(), job: j, lines: append(lines, line)}
}

func (t *table) String() string {
	lines := append(slices.Clone(t.unmanaged), marker)
	for _, e := range t.entries {
		lines = append(lines, e.lines...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// add puts an entry after those of its kind, and before those of later kinds.
func (t *table) add(added entry) {
	at := slices.IndexFunc(t.entries, func(e entry) bool { return e.kind > added.kind })
	if at < 0 {
		at = len(t.entries)
	}
	// Comments that belong to no job must not become this one's.
	for at > 0 && t.entries[at-1].kind == unknown {
		at--
	}
	t.entries = slices.Insert(t.entries, at, added)
}

// remove takes out all entries that match, and reports whether there were any.
func (t *table) remove(matches func(entry) bool) bool {
	before := len(t.entries)
	t.entries = slices.DeleteFunc(t.entries, matches)
	return len(t.entries) < before
}

// is reports whether an entry is the job with an identifier or, if the entry has none, with a command.
func (e entry) is(command, identifier string) bool {
	return e.kind >= timed && ((e.identifier == "" && e.command == command) || (e.identifier != "" && e.identifier == identifier))
}

// find returns the place of a job, or -1. A match by identifier comes first.
func (t *table) find(command, identifier string) int {
	if at := slices.IndexFunc(t.entries, func(e entry) bool { return e.identifier != "" && e.is(command, identifier) }); at >= 0 {
		return at
	}
	return slices.IndexFunc(t.entries, func(e entry) bool { return e.is(command, identifier) })
}
