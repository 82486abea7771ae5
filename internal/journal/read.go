package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"

	"github.com/sshplan/sshplan/internal/result"
)

// Entry is one recorded event, without pillar values, and its tag.
type Entry struct {
	Tag string
	result.Event
}

// lineReader reads whole lines from a file that may be growing.
type lineReader struct {
	file   File
	buf    *bufio.Reader
	offset int64
	number int
}

func (s Store) openLines(jid, name string) (*lineReader, error) {
	file, err := s.disk().OpenFile(s.path(jid, name), os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	r := &lineReader{file: file, buf: bufio.NewReaderSize(nil, 32<<10)}
	r.seek(0)
	return r, nil
}

func (r *lineReader) seek(offset int64) {
	r.offset = offset
	r.buf.Reset(io.NewSectionReader(r.file, offset, math.MaxInt64))
}

// next returns the next line without its break, or io.EOF. A line that has no
// break yet is left, and read afresh by the next call: a resume may replace it.
func (r *lineReader) next() ([]byte, error) {
	text, err := r.buf.ReadBytes('\n')
	if err != nil {
		r.seek(r.offset)
		return nil, err
	}
	r.offset += int64(len(text))
	r.number++
	return text[:len(text)-1], nil
}

func (r *lineReader) close() {
	if r != nil {
		_ = r.file.Close() // it was only read
	}
}

// nextRecord returns the next line of an events file, or io.EOF.
func (r *lineReader) nextRecord() (line, error) {
	text, err := r.next()
	if err != nil {
		return line{}, err
	}
	var record line
	// A key of the wrong type does not stop the decoder, so a later format's version is still read.
	err = json.Unmarshal(text, &record)
	switch where := r.file.Name(); {
	case record.Version > Version:
		return line{}, fmt.Errorf("%s:%d: the journal has format version %d, and this plan reads up to version %d; use a newer plan", where, r.number, record.Version, Version)
	case err != nil:
		return line{}, fmt.Errorf("%s:%d: the journal is damaged: %w", where, r.number, err)
	case record.Version < 1 || record.Kind == "":
		return line{}, fmt.Errorf("%s:%d: the journal is damaged: the line has no version or no kind", where, r.number)
	}
	return record, nil
}

func (s Store) records(jid string) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		jid, err := s.Resolve(jid)
		var lines *lineReader
		if err == nil {
			lines, err = s.openLines(jid, eventsFile)
		}
		if err != nil {
			yield(line{}, err)
			return
		}
		defer lines.close()
		yieldAll(lines.nextRecord, yield)
	}
}

// yieldAll yields what next gives up to io.EOF, or up to and with the first other error.
func yieldAll[T any](next func() (T, error), yield func(T, error) bool) {
	for {
		item, err := next()
		if errors.Is(err, io.EOF) || !yield(item, err) || err != nil {
			return
		}
	}
}

// firstEvent returns the event that a job began with, or the zero Event if it wrote none.
func (s Store) firstEvent(jid string) (result.Event, error) {
	for record, err := range s.records(jid) {
		return record.Event(), err
	}
	return result.Event{}, nil
}

// Entries yields the events that a job has recorded so far. An error ends them.
func (s Store) Entries(jid string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for record, err := range s.records(jid) {
			if !yield(Entry{record.Tag, record.Event()}, err) {
				return
			}
		}
	}
}

// Report folds a job's events as the operator saw them. Where the printed file
// was deleted or is cut short, the masked events stand in.
func (s Store) Report(jid string) (*result.Report, error) {
	jid, err := s.Resolve(jid)
	if err != nil {
		return nil, err
	}
	printed, err := s.openLines(jid, printedFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	defer printed.close()
	report := new(result.Report)
	for record, err := range s.records(jid) {
		if err != nil {
			return nil, err
		}
		report.Add(asPrinted(record, printed))
	}
	return report, nil
}

func asPrinted(record line, printed *lineReader) result.Event {
	if record.Printed == nil || printed == nil {
		return record.Event()
	}
	if printed.offset != *record.Printed {
		printed.seek(*record.Printed)
	}
	var seen result.StoredEvent
	text, err := printed.next()
	// After a power cut, the offset may be that of a later event.
	if err != nil || json.Unmarshal(text, &seen) != nil || seen.Kind != record.Kind || !seen.Time.Equal(record.Time) {
		return record.Event()
	}
	return seen.Event()
}
