package output

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// History is what one job did on some hosts.
type History struct {
	Job journal.Summary
	// Happenings is empty if the job targeted none of them.
	Happenings []Happening
}

// Happening is a state that changed a host or failed there, or else how the host's work ended.
type Happening struct {
	Time                time.Time
	Host, Step, Outcome string
	// What names the state or the function, and Note says why a host did not succeed.
	What, Note string
	State      *result.State
}

// HistoryOf reads a job's events, and keeps only those of the hosts that match.
func HistoryOf(job journal.Summary, entries iter.Seq2[journal.Entry, error], matches func(host string) bool) (History, error) {
	var report result.Report
	last := map[[2]string]time.Time{} // by rollout and host
	for entry, err := range entries {
		if err != nil {
			return History{}, err
		}
		e := entry.Event
		if e.Rollout != nil {
			e.Rollout.Hosts = slices.DeleteFunc(e.Rollout.Hosts, func(host string) bool { return !matches(host) })
		}
		if e.Host == "" || matches(e.Host) {
			report.Add(e)
			last[[2]string{e.JID, e.Host}] = e.Time
		}
	}
	h := History{Job: job}
	told := map[[3]string]bool{} // a step's later attempt repeats the changes of the one before
	for _, o := range report.Outcomes() {
		for i := range o.Returns {
			ret := &o.Returns[i]
			ended, found := last[[2]string{o.JID, ret.Host}]
			if !found {
				ended = last[[2]string{o.JID, ""}]
			}
			for _, happening := range happeningsOf(ret, ended, job.Test) {
				if key := [3]string{ret.Host, happening.What, happening.Time.String()}; happening.State == nil || !told[key] {
					happening.Step, told[key] = o.Name, true
					h.Happenings = append(h.Happenings, happening)
				}
			}
		}
	}
	slices.SortStableFunc(h.Happenings, func(a, b Happening) int { return a.Time.Compare(b.Time) })
	return h, nil
}

func happeningsOf(ret *result.Return, ended time.Time, test bool) (all []Happening) {
	for _, s := range inRunOrder(ret.States) {
		if s.Failed() || stateChanges(s) {
			at := s.Started.Add(s.Duration)
			if s.Started.IsZero() {
				at = ended
			}
			all = append(all, Happening{Time: at, Host: ret.Host, Outcome: s.Outcome(), What: stateTitle(&s), Note: gist(&s), State: &s})
		}
	}
	if len(all) > 0 && ret.Answered() {
		return all
	}
	end := Happening{Time: ended, Host: ret.Host, Outcome: ret.Outcome(test), What: ret.Function, Note: ret.Reason()}
	if ret.Status == result.Succeeded && hostChanges(*ret) {
		end.Outcome = "acted"
		if changes, isMap := ret.Data.(*value.Map); isMap {
			end.Note = replacements(changes)
		}
	}
	return append(all, end)
}

// gist says in a line what a state did.
func gist(s *result.State) string {
	text := replacements(s.Changes)
	if text == "" || s.Failed() {
		text = s.Reason()
	}
	if s.Why != "" {
		text += " (" + s.Why + ")"
	}
	return text
}

// replacements lists the changes that have an old and a new value, as those of packages do.
func replacements(changes *value.Map) string {
	var items []string
	for key, v := range changes.All() {
		if _, isMap := v.(*value.Map); isMap {
			if line, fits := changeLine(v); fits {
				items = append(items, value.Str(key)+" "+line)
			}
		}
	}
	return strings.Join(items, ", ")
}

// PrintHistory writes what happened on hosts, job by job. Verbose adds each state's changes.
func PrintHistory(w io.Writer, histories []History, o Options) error {
	switch o.Format {
	case "", Highstate, Fold:
	case Table, Markdown:
		return PrintValue(w, historyDocument(histories, false), o)
	default:
		return PrintValue(w, historyDocument(histories, true), o)
	}
	out := newBuffer(w)
	for i, h := range histories {
		if i > 0 {
			out.put("\n")
		}
		title := fmt.Sprintf("%s (%s, by %s): %s", h.Job.JID, h.Job.Status, h.Job.User, commandOf(h.Job.Job))
		if evidence := h.Job.Evidence(); evidence != "" {
			title += "; " + evidence
		}
		out.put(words.Palette(o.Color).Paint(words.Cyan, words.Line(title)) + "\n")
		for _, happening := range h.Happenings {
			out.put(happening.text(o) + "\n")
		}
	}
	return out.Flush()
}

func (h Happening) text(o Options) string {
	line := fmt.Sprintf("  %s  %s  %s  %s", h.Time.Local().Format(time.DateTime), words.Line(h.Host), h.Outcome, words.Line(h.What))
	switch note := words.Line(h.Note); {
	case o.Verbose && h.State != nil:
		return strings.TrimSuffix(line+"\n"+briefText(o, func(b briefer) { b.details(h.State, 6) }), "\n")
	case note == "":
		return line
	case o.Verbose:
		return line + ": " + note
	default:
		return line + ": " + words.Cut(note, 2*endingWidth)
	}
}

// historyDocument maps each job's ID to its happenings: whole, as a key of what "plan jobs" gives, or else as rows.
func historyDocument(histories []History, whole bool) *value.Map {
	doc := value.NewMap()
	for _, h := range histories {
		list := value.NewList()
		for _, happening := range h.Happenings {
			item := value.MapOf("time", happening.Time.Format(time.RFC3339), "host", happening.Host, "step", happening.Step,
				"outcome", happening.Outcome, "what", happening.What, "note", happening.Note)
			if happening.State != nil && whole {
				item.Set("changes", happening.State.ChangesValue())
			}
			list.Append(item)
		}
		if doc.Set(h.Job.JID, list); whole {
			entry := jobEntry(h.Job)
			entry.Set("history", list)
			doc.Set(h.Job.JID, entry)
		}
	}
	return doc
}
