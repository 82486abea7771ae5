package child

import (
	"io"
	"strings"
	"sync"
)

const maxHeld = 8 << 10

// A heldStream keeps the end of what is written to it, until a reader takes it over.
type heldStream struct {
	reader *io.PipeReader
	writer *io.PipeWriter

	mu       sync.Mutex
	held     []byte
	released bool
}

func newHeldStream() *heldStream {
	s := new(heldStream)
	s.reader, s.writer = io.Pipe()
	return s
}

func (s *heldStream) Write(data []byte) (int, error) {
	if s.hold(data) {
		return len(data), nil
	}
	return s.writer.Write(data)
}

func (s *heldStream) hold(data []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.released {
		s.held = append(s.held[max(0, len(s.held)-maxHeld):], data...)
	}
	return !s.released
}

func (s *heldStream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.held)
}

func (s *heldStream) release() io.Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
	return io.MultiReader(strings.NewReader(string(s.held)), s.reader)
}

func (s *heldStream) end() { s.writer.Close() }
