package sim

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

const keptFirst scenario.Rule = "nothing is changed before the host has kept it"

// The first words of the scripts of an undoable job.
const (
	getValue = "get-value"
	setValue = "set-value"
	reload   = "reload-values"
	// addOne is a command, and takeOne its undo.
	addOne  = "add-one"
	takeOne = "take-one"
)

var (
	valueKind  = &modules.UndoKind{Name: "value", Script: "state() { :; }"}
	reloadKind = &modules.UndoKind{Name: "reload", Last: true}
	commandOf  = regexp.MustCompile(`(` + addOne + `|` + takeOne + `) (\w+)`)
)

type valueArgs struct {
	Name  string `salt:"name" help:"The thing."`
	Value string `salt:"value" help:"What it is to hold."`
}

func registerUndoable(r *modules.Registry) {
	act := func(c *modules.Call, action modules.Action, thing modules.Thing) modules.Decision {
		return modules.Decision{Keeps: []modules.Thing{thing}, Act: func(ctx context.Context) (modules.Outcome, error) {
			return modules.Outcome{Changes: modules.MapOf("did", action.Script)}, c.Do(ctx, action)
		}}
	}
	modules.AddState(r, modules.State[valueArgs]{
		Name: "sim.value", Help: "Keeps a value.",
		Decide: func(ctx context.Context, c *modules.Call, a valueArgs) (modules.Decision, error) {
			if now, err := c.Look(ctx, modules.Probe{Name: "sim.value", Script: getValue + " " + a.Name}); err != nil || now.Stdout == a.Value {
				return modules.Decision{}, err
			}
			return act(c, modules.Action{Name: "set", Script: setValue + " " + a.Name + " " + a.Value, Repeatable: true}, modules.Thing{Kind: valueKind, Subject: a.Name}), nil
		},
	})
	modules.AddState(r, modules.State[valueArgs]{
		Name: "sim.reader", Help: "Reads the values anew when one changes.",
		Decide: func(context.Context, *modules.Call, valueArgs) (modules.Decision, error) {
			return modules.Decision{}, nil
		},
		OnWatch: func(_ context.Context, c *modules.Call, a valueArgs) (modules.Decision, error) {
			return act(c, modules.Action{Name: "reload", Script: reload}, modules.Thing{Kind: reloadKind, Subject: a.Name}), nil
		},
	})
}

// keepStore is a host's things, and a model of the scripts of package undo.
type keepStore struct {
	values map[string]string
	// loaded is what the reader last saw, and counts how often each command and each undo has run.
	loaded string
	counts map[string]int
	kept   []*keptThing
	isSick bool
	onUndo func(*keptThing, string)
}

type keptThing struct {
	id, flags, kind, run, call, label, subject string
	before, made, after                        string
	isSealed, isForeign, isDue                 bool
	closedBy                                   string
	// restore is the last try at putting it back. A crash takes its End away.
	restore *scenario.Entry
}

func (s *keepStore) stateOf(k *keptThing) string {
	if k.kind != valueKind.Name {
		return ""
	}
	return s.values[k.subject]
}

func (k *keptThing) isDone() bool {
	return k.closedBy != "" && (k.restore == nil || (!k.restore.End.IsZero() && !k.restore.End.After(time.Now())))
}

func (s *keepStore) judge(k *keptThing) undo.Outcome {
	switch now := s.stateOf(k); {
	case k.kind == reloadKind.Name && (k.isDue || (k.restore != nil && k.restore.End.IsZero())):
		return undo.Due
	case k.kind == reloadKind.Name:
		return undo.Idle
	case k.isDone():
		return undo.Done
	case k.kind == "note":
		return undo.Note
	case k.restore != nil && k.restore.End.IsZero():
		return undo.Begun
	case k.restore != nil:
		return undo.Busy
	case k.kind == valueKind.Name && now == k.before && k.isSealed && now == k.after:
		return undo.AsBoth
	case k.kind == valueKind.Name && now == k.before:
		return undo.AsBefore
	case !k.isSealed:
		return undo.Unsealed
	case now == k.after || now == k.made:
		return undo.AsLeft
	case k.isForeign:
		return undo.Foreign
	}
	return undo.Changed
}

// serveUndoable runs the scripts of an undoable job.
func (h *host) serveUndoable(script string) (out sshexec.Output, endsAt time.Time, served bool) {
	s, endsAt := h.keepStore, time.Now()
	if s == nil {
		return out, endsAt, false
	}
	first, _, _ := strings.Cut(script, "\n")
	words := strings.Split(first, " ")
	switch {
	case strings.HasPrefix(script, "undo_jid="):
		out.Stdout, endsAt = h.serveStore(script)
	case words[0] == getValue:
		out.Stdout = s.values[words[1]]
	case words[0] == setValue:
		if s.values[words[1]] != words[2] {
			h.wantKept(words[1])
		}
		s.values[words[1]] = words[2]
	case words[0] == reload:
		s.loaded, endsAt = fmt.Sprint(s.values), endsAt.Add(time.Second)
	case strings.Contains(script, addOne):
		command := commandOf.FindStringSubmatch(script)
		s.counts[command[0]]++
		if endsAt = endsAt.Add(3 * time.Second); command[2] == "check" && s.isSick {
			out.Status = 1
		}
	default:
		return out, endsAt, false
	}
	return out, endsAt, true
}

func (h *host) wantKept(subject string) {
	if !slices.ContainsFunc(h.keepStore.kept, func(k *keptThing) bool { return k.subject == subject && !k.isDone() }) {
		h.world.violate(keptFirst, "%s changed %s", h.name, subject)
	}
}

var (
	storeVariable = regexp.MustCompile(`\b(undo_(?:run|call|label|only|by))=('[^']*'|\S*)`)
	storeRequest  = regexp.MustCompile(`(?m)^(?:\(?(undo_begin|undo_use|undo_keep|undo_seal_keys|undo_entries) |undo_survey$|umask 077; undo_each undo_reseal$)`)
)

func (h *host) serveStore(script string) (stdout string, endsAt time.Time) {
	s, given := h.keepStore, map[string]string{}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "undo_by=") || strings.HasPrefix(line, "undo_call=") {
			for _, m := range storeVariable.FindAllStringSubmatch(line, -1) {
				given[m[1]] = strings.Trim(m[2], "'")
			}
		}
	}
	var use []string
	places := storeRequest.FindAllStringIndex(script, -1)
	for i, at := range places {
		end := len(script)
		if i+1 < len(places) {
			end = places[i+1][0]
		}
		words, _ := shell.Split(strings.TrimPrefix(script[at[0]:end], "(")) // a fault shows as a wrong answer
		switch words[0] {
		case "undo_begin":
			s.eachOpen(func(k *keptThing) {
				k.isForeign = k.isForeign || (words[1] != "" && k.isSealed && s.stateOf(k) != k.after)
			})
		case "undo_use":
			use = words
		case "undo_keep":
			k := &keptThing{id: words[1] + ".1", flags: use[2], kind: use[3], run: given["undo_run"], call: given["undo_call"], label: given["undo_label"], subject: words[2]}
			if k.before = s.stateOf(k); s.find(k.id) == nil {
				s.kept = append(s.kept, k)
			}
		case "undo_seal_keys":
			for _, key := range words[1:] {
				if k := s.find(key + ".1"); !k.isSealed {
					k.isSealed, k.made, k.after = true, s.stateOf(k), s.stateOf(k)
				}
			}
		case "umask":
			s.eachOpen(func(k *keptThing) {
				if k.isSealed && !k.isForeign {
					k.after = s.stateOf(k)
				}
			})
		case "undo_survey":
			return s.survey(given["undo_only"]), time.Now()
		case "undo_entries":
			return h.restore(words[1], words[2:], given["undo_by"])
		}
	}
	return "", time.Now()
}

func (s *keepStore) eachOpen(do func(*keptThing)) {
	for _, k := range s.kept {
		if !k.isDone() {
			do(k)
		}
	}
}

func (s *keepStore) find(id string) *keptThing {
	if at := slices.IndexFunc(s.kept, func(k *keptThing) bool { return k.id == id }); at >= 0 {
		return s.kept[at]
	}
	return nil
}

func (s *keepStore) survey(run string) (answer string) {
	for _, k := range s.kept {
		if run == "" || run == k.run {
			answer += strings.Join([]string{k.id, string(s.judge(k)), k.flags, k.kind, k.run, k.call, k.label, k.subject, "", k.closedBy, ""}, "\x00")
		}
	}
	return answer + "end"
}

func (h *host) restore(later string, items []string, by string) (answer string, endsAt time.Time) {
	s, endsAt, ran := h.keepStore, time.Now().Add(2*time.Second), undo.Idle
	stuck := strings.Fields(later)
	for item := range slices.Chunk(items, 2) {
		mode, k := item[0], s.find(item[1])
		how := s.judge(k)
		isHeld := slices.ContainsFunc(stuck, func(id string) bool { return s.find(id).subject == k.subject && !s.find(id).isDone() })
		switch {
		case how == undo.Done || how == undo.Note || how == undo.Idle || how == undo.Busy:
		case isHeld:
			how = undo.Held
		case how == undo.AsBefore || how == undo.AsBoth || (mode == "again" && ran == undo.Restored):
			how, k.restore = undo.AsBefore, nil
			s.close(k, by)
		case mode == "force" || how == undo.AsLeft || how == undo.Due || (mode == "trust" && (how == undo.Changed || how == undo.Foreign)) ||
			(how == undo.Begun && !strings.Contains(k.flags, "o")):
			s.onUndo(k, mode)
			how, k.restore = undo.Restored, h.note(scenario.Mark{Name: "undo" + strconv.Itoa(len(h.entries))}, time.Now(), endsAt)
			s.putBack(k)
			s.close(k, by)
		}
		if !slices.Contains([]undo.Outcome{undo.Restored, undo.AsBefore, undo.Done, undo.Note, undo.Idle}, how) {
			stuck = append(stuck, k.id)
		}
		if ran == undo.Idle {
			ran = how
		}
		answer += k.id + "\x00" + string(how) + "\x00\x00"
	}
	return answer + "end", endsAt
}

func (s *keepStore) putBack(k *keptThing) {
	switch k.kind {
	case valueKind.Name:
		s.values[k.subject] = k.before
	case reloadKind.Name:
		s.loaded = fmt.Sprint(s.values)
	default:
		s.counts[k.subject]++
	}
}

func (s *keepStore) close(k *keptThing, by string) {
	if k.kind == reloadKind.Name {
		k.isDue = false
		return
	}
	k.closedBy = by
	for _, last := range s.kept {
		last.isDue = last.isDue || (last.kind == reloadKind.Name && last.run == k.run)
	}
}
