package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// line is a line of a hosts file. Without an address, it is empty or a comment.
type line struct {
	address string
	names   []string
	comment string
	text    string // as it was read, until it is edited
}

func (l line) String() string {
	switch {
	case l.text != "":
		return l.text
	case l.comment != "":
		return l.address + "\t\t" + strings.Join(l.names, " ") + "\t\t# " + l.comment + "\n"
	}
	return l.address + "\t\t" + strings.Join(l.names, " ") + "\n"
}

// table is a hosts file. Lines that are not edited keep their text.
type table struct {
	path  string
	file  hostfile.File
	lines []line
}

func parseLines(text string) []line {
	var lines []line
	for text := range strings.Lines(text) {
		entry, comment, _ := strings.Cut(text, "#")
		l := line{comment: strings.TrimSpace(comment), text: strings.TrimSuffix(text, "\n") + "\n"}
		if fields := strings.Fields(entry); len(fields) > 0 {
			l.address, l.names = fields[0], fields[1:]
		}
		lines = append(lines, l)
	}
	return lines
}

func open(ctx context.Context, c *modules.Call) (*table, error) {
	t := &table{path: "/etc/hosts"}
	other, found, err := lookup.Pillar(ctx, c, "hosts.file", ":")
	if err != nil {
		return nil, err
	}
	if found {
		t.path = value.Str(other)
	}
	t.file, err = hostfile.Read(ctx, c, t.path)
	t.lines = parseLines(t.file.Text)
	return t, err
}

func (t *table) String() string {
	var text strings.Builder
	for _, l := range t.lines {
		text.WriteString(l.String())
	}
	return text.String()
}

func (t *table) save(ctx context.Context, c *modules.Call) error {
	change := hostfile.Change{Path: t.path, Data: []byte(t.String())}
	if strings.TrimSuffix(t.String(), "\n") == strings.TrimSuffix(t.file.Text, "\n") {
		return nil
	}
	if !t.file.Exists() {
		change.Mode = "0644"
	}
	return hostfile.Overwrite(ctx, c, t.file.Info, change)
}

// addresses returns those that have a name, in order.
func (t *table) addresses(name string) []string {
	var addresses []string
	for _, l := range t.lines {
		if slices.Contains(l.names, name) && !slices.Contains(addresses, l.address) {
			addresses = append(addresses, l.address)
		}
	}
	return addresses
}

// entry returns the names on all of an address's lines, and the last comment.
func (t *table) entry(address string) (names []string, comment string) {
	for _, l := range t.lines {
		if l.address == address && address != "" {
			if names = append(names, l.names...); l.comment != "" {
				comment = l.comment
			}
		}
	}
	return names, comment
}

func (t *table) has(address, name string) bool { return slices.Contains(t.addresses(name), address) }

func (t *table) first(address string) int {
	return slices.IndexFunc(t.lines, func(l line) bool { return l.address == address })
}

func (t *table) add(address, name string) {
	switch at := t.first(address); {
	case t.has(address, name):
	case at < 0:
		t.lines = append(t.lines, line{address: address, names: []string{name}})
	default:
		t.lines[at].names, t.lines[at].text = append(t.lines[at].names, name), ""
	}
}

// remove drops a name, and any line that it leaves without names.
func (t *table) remove(address, name string) {
	var kept []line
	for _, l := range t.lines {
		if l.address == address && slices.Contains(l.names, name) {
			if l.names, l.text = slices.DeleteFunc(l.names, func(n string) bool { return n == name }), ""; len(l.names) == 0 {
				continue
			}
		}
		kept = append(kept, l)
	}
	t.lines = kept
}

// set leaves an address one line or, without names, none.
func (t *table) set(address string, names []string, comment string) {
	at := t.first(address)
	t.lines = slices.DeleteFunc(t.lines, func(l line) bool { return l.address == address })
	if at < 0 {
		at = len(t.lines)
	}
	if len(names) > 0 {
		t.lines = slices.Insert(t.lines, at, line{address: address, names: names, comment: comment})
	}
}

// check refuses what would not be read back from the file as it was meant.
func check(addresses, names []string, comment string) error {
	faults := []error{decide.OneLine("the comment", comment, "")}
	for _, address := range addresses {
		if _, err := netip.ParseAddr(address); err != nil || !isWord(address) {
			faults = append(faults, fmt.Errorf("Invalid IP Address %.80q", address))
		}
	}
	for _, name := range names {
		if !isWord(name) {
			faults = append(faults, fmt.Errorf("%.80q is not a host's name", name))
		}
	}
	return errors.Join(faults...)
}

func isWord(text string) bool {
	return slices.Equal(strings.Fields(text), []string{text}) && decide.OneLine("", text, "#") == nil
}

// words splits names that were given with spaces between them.
func words(names []string) []string {
	return strings.FieldsFunc(strings.Join(names, " "), func(r rune) bool { return r == ' ' || r == '\t' })
}
