package undo

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// Outcome says how an entry stands, or what came of putting it back. These are the words of sh/restore.sh.
type Outcome string

// How an entry may stand.
const (
	// AsLeft is as the job left it, AsBefore as before its change, and AsBoth is both.
	AsLeft   Outcome = "after"
	AsBefore Outcome = "before"
	AsBoth   Outcome = "both"
	// Changed is neither. Foreign had been changed by others while the job was not at work on the host.
	Changed Outcome = "changed"
	Foreign Outcome = "foreign"
	// Unsealed is from a state that did not get to its end.
	Unsealed   Outcome = "unsealed"
	Unreadable Outcome = "unreadable"
	// Begun is from an undo that was cut short, and Busy from one that is at work.
	Begun Outcome = "begun"
	Busy  Outcome = "busy"
	Done  Outcome = "done"
	Note  Outcome = "note"
	// Due and Idle are those of a kind that comes last.
	Due  Outcome = "due"
	Idle Outcome = "idle"
)

// What else may come of putting one back.
const (
	Restored Outcome = "restored"
	Failed   Outcome = "failed"
	// Left is a thing that is not put back on purpose, and Held one that waits for a later change of it.
	Left Outcome = "left"
	Held Outcome = "held"
	// Missing is an entry that has been removed meanwhile.
	Missing Outcome = "missing"
)

// Entry is one thing that a host keeps.
type Entry struct {
	ID     string
	Stands Outcome
	// Kind is the name of its kind, Run the JID of its rollout, and Call tells its state's entries from others.
	Kind, Run, Call string
	Label           Label
	Subject         string
	// Cannot has a line for each part that stays as it is, and ClosedBy says who has put it back.
	Cannot, ClosedBy string

	flags string
	// isOverlaid is set if putting a later entry back may change this one's thing, and isRepeated if one is of that very thing.
	isOverlaid, isRepeated bool
	// later holds, for each thing that overlaps this one's, the next entry that is open.
	later []*Entry
}

func (e *Entry) has(flag string) bool { return strings.Contains(e.flags, flag) }

// IsLast reports whether its kind is [Kind.Last].
func (e *Entry) IsLast() bool { return e.has("l") }

// IsOnce reports whether its kind is [Kind.Once].
func (e *Entry) IsOnce() bool { return e.has("o") }

// IsPath reports whether it is a file, a folder or a link.
func (e *Entry) IsPath() bool { return e.has("p") }

// IsOpen reports whether it is a thing that has yet to be put back.
func (e *Entry) IsOpen() bool { return e.Stands != Done && e.Stands != Note }

func (e *Entry) thing() string { return e.Kind + " " + e.Subject }

var errCut = errors.New("the host's answer is not whole")

// records splits an answer into groups of so many fields.
func records(answer string, fields int) ([][]string, error) {
	all := strings.Split(answer, "\x00")
	if all[len(all)-1] != "end" || (len(all)-1)%fields != 0 {
		return nil, errCut
	}
	return slices.Collect(slices.Chunk(all[:len(all)-1], fields)), nil
}

// ParseSurvey reads the answer to [Store.Survey]. The entries are oldest first.
func ParseSurvey(answer string) ([]*Entry, error) {
	lines, err := records(answer, 10)
	if err != nil {
		return nil, err
	}
	var entries []*Entry
	seen := map[string]bool{}
	for _, f := range lines {
		e := &Entry{ID: f[0], Stands: Outcome(f[1]), flags: f[2], Kind: f[3], Run: f[4], Call: f[5], Subject: f[7], Cannot: f[8], ClosedBy: f[9]}
		label, err := base64.StdEncoding.DecodeString(f[6])
		if err == nil {
			err = json.Unmarshal(label, &e.Label)
		}
		if err != nil {
			return nil, fmt.Errorf("the entry %.40q is damaged: %w", e.ID, err)
		}
		if !seen[e.ID] {
			entries, seen[e.ID] = append(entries, e), true
		}
	}
	return entries, nil
}

// Report is what came of one entry.
type Report struct {
	Outcome Outcome
	// Why explains a failure, or names what stays.
	Why string
}

// Restore puts a step's things back, and prints what [ParseReports] reads. by says who does it.
func (s Store) Restore(step Step, by string) string {
	words := []string{"undo_entries", strings.Join(step.waitsFor(), " ")}
	for _, item := range step {
		words = append(words, string(item.mode), item.ID)
	}
	return s.restoring("", by) + shell.Join(words...) + "\n"
}

// ParseReports returns a report for each item of the step.
func ParseReports(step Step, answer string) ([]Report, error) {
	lines, err := records(answer, 3)
	if err != nil || len(lines) != len(step) {
		return nil, errCut
	}
	reports := make([]Report, len(lines))
	for i, f := range lines {
		reports[i] = Report{Outcome(f[1]), strings.TrimSpace(f[2])}
	}
	return reports, nil
}
