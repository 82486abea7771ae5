package journal

import (
	"bytes"
	"io"
	"math"
	"os"
)

// wayFile says how an undoable job reached its hosts.
const wayFile = "undo.json"

// SaveWayToHosts keeps that for as long as the job's folder is there.
func (s Store) SaveWayToHosts(jid string, way []byte) error {
	return s.writeFile(jid, wayFile, bytes.NewReader(way), true)
}

// WayToHosts returns what SaveWayToHosts was given.
func (s Store) WayToHosts(jid string) ([]byte, error) {
	file, err := s.disk().OpenFile(s.path(jid, wayFile), os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}
