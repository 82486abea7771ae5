package result

import (
	"math/big"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// Masked returns the event with f applied to all its free text and data, and
// whether that changed anything. A number whose digits f changes becomes text.
// Hosts' names, IDs of jobs and names of functions stay, as do the fields of Salt's results.
// The event is not
// modified, and shares with the result whatever did not change.
func (e Event) Masked(f func(string) string) (Event, bool) { return e.masked(&masking{f: f}) }

// WithBooleansMasked masks a function's data as Masked does, and its booleans too. It is for data that is the user's own.
func (r Return) WithBooleansMasked(f func(string) string) Return {
	r.Data = (&masking{f: f, booleans: true}).data(r.Data, 0)
	return r
}

func (e Event) masked(m *masking) (Event, bool) {
	e.Text, e.Errors, e.Names = m.text(e.Text), maskEach(m, e.Errors, m.text), maskEach(m, e.Names, m.label)
	e.Job = maskPointer(m, e.Job, m.job)
	e.Rollout = maskPointer(m, e.Rollout, m.rollout)
	e.State = maskPointer(m, e.State, m.state)
	e.Return = maskPointer(m, e.Return, m.envelope)
	return e, m.changes > 0
}

// masking counts its changes, so that each level can tell whether it must be copied.
type masking struct {
	f       func(string) string
	changes int
	// keepsNames is for MaskedButNames, and booleans for WithBooleansMasked.
	keepsNames, booleans bool
}

func (m *masking) text(s string) string {
	masked := m.f(s)
	if masked != s {
		m.changes++
	}
	return masked
}

func (m *masking) job(j Job) Job {
	j.Subject, j.Reason = m.text(j.Subject), m.text(j.Reason)
	return j
}

func (m *masking) rollout(r Rollout) Rollout {
	r.Name, r.Target, r.Args = m.text(r.Name), m.text(r.Target), m.list(r.Args, 0)
	return r
}

func (m *masking) state(s State) State {
	s.Changes, s.Extra = m.changesOf(&s), m.dict(s.Extra, 0)
	if !m.keepsNames || !slices.Contains(namingModules, s.Module) {
		s.ID, s.Name = m.text(s.ID), m.text(s.Name)
	}
	s.SLS, s.Comment = m.text(s.SLS), m.text(s.Comment)
	s.Warnings, s.Highstate = maskEach(m, s.Warnings, m.text), maskEach(m, s.Highstate, m.envelope)
	s.Why, s.NewFiles = m.text(s.Why), maskEach(m, s.NewFiles, m.newFile)
	return s
}

func (m *masking) newFile(f NewFile) NewFile {
	f.Path, f.Contents = m.text(f.Path), m.text(f.Contents)
	return f
}

func (m *masking) envelope(r Return) Return {
	r.Data, r.Cause = m.returned(r.Function, r.Data), m.text(r.Cause)
	r.States, r.Errors = maskEach(m, r.States, m.state), maskEach(m, r.Errors, m.text)
	return r
}

func (m *masking) data(v value.Value, depth int) value.Value {
	if depth >= value.MaxDepth {
		m.changes++
		return "..."
	}
	before := m.changes
	var masked value.Value
	switch x := value.Plain(v).(type) {
	case string, int, float64, *big.Int:
		if s := m.text(value.Str(x)); m.changes > before {
			masked = s
		}
	case bool:
		if m.booleans {
			masked = m.text(value.Str(x))
		}
	case *value.List:
		masked = m.list(x, depth)
	case *value.Map:
		masked = m.dict(x, depth)
	}
	if m.changes == before {
		return v
	}
	return masked
}

func (m *masking) list(l *value.List, depth int) *value.List {
	return m.items(l, func(v value.Value) value.Value { return m.data(v, depth+1) })
}

func (m *masking) items(l *value.List, mask func(value.Value) value.Value) *value.List {
	if l == nil {
		return nil
	}
	before := m.changes
	items := maskEach(m, l.Items, mask)
	if m.changes == before {
		return l
	}
	return &value.List{Items: items, Tuple: l.Tuple}
}

// resultFields are keys that Salt's results have. Those that are true hold a status or a time.
var resultFields = map[string]bool{
	"retcode": true, "pid": true, "duration": true, "start_time": true, "__run_num__": true,
	"stdout": false, "stderr": false, "diff": false, "old": false, "new": false, "ret": false, "out": false,
	"name": false, "result": false, "changes": false, "comment": false,
}

func (m *masking) dict(d *value.Map, depth int) *value.Map {
	isResult := d.Has("__run_num__") || (d.Has("retcode") && d.Has("stdout"))
	return m.entries(d, func(key, item value.Value) (value.Value, value.Value) {
		name, _ := key.(string)
		isStatus, isField := resultFields[name]
		if !isField {
			key = m.data(key, depth+1)
		}
		if !isStatus || !isResult {
			item = m.data(item, depth+1)
		}
		return key, item
	})
}

func (m *masking) entries(d *value.Map, mask func(key, item value.Value) (value.Value, value.Value)) *value.Map {
	out, before := d, m.changes
	for i := range d.Len() {
		key, item := mask(d.At(i))
		if m.changes == before {
			continue
		}
		if out == d {
			out = value.NewMap()
			for earlier := range i {
				out.Set(d.At(earlier))
			}
		}
		setDistinct(out, key, item)
	}
	return out
}

// setDistinct adds an entry, numbering its key if masking made that equal to an earlier one.
func setDistinct(m *value.Map, key, item value.Value) {
	if m.Has(key) {
		key = value.Str(key) + " (" + value.Str(m.Len()+1) + ")"
	}
	m.Set(key, item)
}

func maskEach[T any](m *masking, items []T, mask func(T) T) []T {
	copied := false
	for i := range items {
		before := m.changes
		if masked := mask(items[i]); m.changes > before {
			if !copied {
				items, copied = slices.Clone(items), true
			}
			items[i] = masked
		}
	}
	return items
}

func maskPointer[T any](m *masking, item *T, mask func(T) T) *T {
	if item == nil {
		return nil
	}
	before := m.changes
	if masked := mask(*item); m.changes > before {
		return new(masked)
	}
	return item
}
