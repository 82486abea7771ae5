package wire

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Section is what one command wrote to one stream.
type Section struct {
	text  strings.Builder
	limit int
	// Cut says that more was written than is kept.
	Cut bool
}

func (s *Section) String() string { return s.text.String() }

func (s *Section) add(data []byte) {
	if room := s.limit - s.text.Len(); len(data) > room {
		data, s.Cut = data[:room], true
	}
	s.text.Write(data)
}

// A Result is the output and status of one command.
type Result struct {
	Stdout, Stderr *Section
	Status         int
}

// A Reply gathers the frames that carry one ID.
type Reply struct {
	// ID goes in the shell variable plan_id.
	ID int

	limit       int
	done, noted chan struct{}
	dropped     bool

	mu       sync.Mutex
	ends     int
	notes    map[string]string
	out, err []*Section
	statuses []int
}

// Done is closed when the reply is whole.
func (r *Reply) Done() <-chan struct{} { return r.done }

// Noted is closed at the first note.
func (r *Reply) Noted() <-chan struct{} { return r.noted }

// Whole reports whether the reply has ended.
func (r *Reply) Whole() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Dropped reports whether [Shell.Drop] ended the reply, which must be whole.
func (r *Reply) Dropped() bool { return r.dropped }

// Note returns the text of the latest note of that name.
func (r *Reply) Note(name string) (text string, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text, ok = r.notes[name]
	return text, ok
}

// Results returns the commands' results. The reply must be whole.
func (r *Reply) Results() []Result {
	results := make([]Result, min(len(r.out), len(r.err), len(r.statuses)))
	for i := range results {
		results[i] = Result{Stdout: r.out[i], Stderr: r.err[i], Status: r.statuses[i]}
	}
	return results
}

// take applies a frame to the reply, and returns where its stream's data goes
// from now on. Notes and ends leave that alone: a background process may send
// them in the middle of another reply's output.
func (r *Reply) take(kind, text string, current *Section) (next *Section, whole bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch kind {
	case "out":
		current = &Section{limit: r.limit}
		r.out = append(r.out, current)
	case "err":
		current = &Section{limit: r.limit}
		r.err = append(r.err, current)
	case "joberr":
		// A job's comes on stdout, so those of the commands after it may have arrived already.
		current = &Section{limit: r.limit}
		r.err = slices.Insert(r.err, 0, current)
	case "status":
		if status, err := strconv.Atoi(text); err == nil {
			r.statuses = append(r.statuses, status)
		}
		current = nil
	case "close":
		current = nil
	case "note":
		if r.notes == nil {
			r.notes = map[string]string{}
			close(r.noted)
		}
		name, rest, _ := strings.Cut(text, " ")
		r.notes[name] = rest
	case "end":
		r.ends--
		whole = r.ends == 0
	}
	return current, whole
}
