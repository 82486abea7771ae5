package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/result"
)

const sealedJID = "20260301100000000000"

var sealedRecords = []string{`{"before":"HUSH"}`, `{"after":1}`, `{"after":2}`}

func writeSealed(t *testing.T, s Store) {
	t.Helper()
	j, err := s.Create(sealedJID)
	check(t, err)
	check(t, j.Append(result.Event{Kind: result.JobStarted, Job: &result.Job{JID: sealedJID}}, nil))
	check(t, j.Keep([]byte(sealedRecords[0])))
	check(t, j.Seal())
	check(t, j.Keep([]byte(sealedRecords[1]), []byte(sealedRecords[2])))
	check(t, j.Close(false))
}

func readKept(s Store) (records []string, err error) {
	j, err := s.Reopen(sealedJID)
	if err != nil {
		return nil, err
	}
	defer j.Close(false)
	for record, err := range j.Kept() {
		if err != nil {
			return nil, err
		}
		records = append(records, string(record))
	}
	return records, nil
}

// The sample's key has sealed nothing else.
func TestSealedVersion1Opens(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	check(t, os.CopyFS(s.Dir, os.DirFS("testdata/sealed1")))
	if got, err := readKept(s); err != nil || !slices.Equal(got, sealedRecords) {
		t.Error(got, err)
	}
}

func TestSealingThatIsCutShortLosesNoEarlierRecord(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	writeSealed(t, s)
	whole, err := os.ReadFile(s.path(sealedJID, sealedFile))
	check(t, err)
	first := slices.Index(whole, '\n') + 1
	for _, size := range []int{0, 1, first / 2, first - 1, first, first + 1, len(whole) - 1} {
		check(t, os.WriteFile(s.path(sealedJID, sealedFile), whole[:size], fileMode))
		check(t, os.WriteFile(s.path(sealedJID, resumeFile), []byte(sealedRecords[0]+"\n"), fileMode))
		if got, err := readKept(s); err != nil || !slices.Equal(got, sealedRecords[:1]) {
			t.Error(size, got, err)
		}
		if _, err := os.Stat(s.path(sealedJID, resumeFile)); (err == nil) != (size < first) {
			t.Errorf("at %d bytes, the plain file: %v", size, err)
		}
	}
}

func TestWhatDoesNotUnsealIsNamed(t *testing.T) {
	other := Store{Dir: t.TempDir()}
	writeSealed(t, other)
	for want, spoil := range map[string]func(s *Store){
		"there is no key": func(s *Store) { check(t, os.Remove(s.keyPath())) },
		"is not the key":  func(s *Store) { s.KeyFile = other.keyPath() },
		"is not a key":    func(s *Store) { check(t, os.WriteFile(s.keyPath(), []byte("hello\n"), fileMode)) },
		"sealed.jsonl:2: ": func(s *Store) {
			replaceIn(t, s.path(sealedJID, sealedFile), "\n{\"records\":\"", "\n{\"records\":\"AAAA")
		},
		"later release": func(s *Store) { replaceIn(t, s.path(sealedJID, sealedFile), `"v":1`, `"v":2`) },
	} {
		s := Store{Dir: t.TempDir()}
		writeSealed(t, s)
		spoil(&s)
		if _, err := readKept(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func replaceIn(t *testing.T, path, old, with string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(strings.Replace(string(text), old, with, 1)), fileMode))
}

func TestAKeyThatWasCutShortIsMadeAnew(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(s.Dir, keyFile), []byte("AGE-SECRET-KEY-1ABC"), fileMode))
	writeSealed(t, s)
	if got, err := readKept(s); err != nil || !slices.Equal(got, sealedRecords) {
		t.Error(got, err)
	}
}

func TestArchiveVersion1Opens(t *testing.T) {
	sample, err := os.ReadFile("testdata/export1.zip")
	check(t, err)
	archive, err := OpenArchive[string](bytes.NewReader(sample), int64(len(sample)))
	check(t, err)
	s := Store{Dir: t.TempDir()}
	check(t, archive.Into(s, func(*Job) error { return nil }))
	if got, err := readKept(s); err != nil || !slices.Equal(got, sealedRecords) || archive.Cover != "a cover" {
		t.Error(got, err, archive.Cover)
	}
	if _, err := os.Stat(s.path(sealedJID, resumeFile)); err == nil {
		t.Error("the records are on the disk in clear")
	}
}
