package journal

import (
	"archive/zip"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
)

const (
	// ArchiveVersion is that of the files which Export writes, and the highest that OpenArchive reads.
	ArchiveVersion = 1
	manifestFile   = "manifest.json"
	maxManifest    = 64 << 20
	// maxArchived bounds each file of an archive, once it is unpacked.
	maxArchived = 16 << 30
)

var archivedFiles = []string{resumeFile, printedFile, statusFile, eventsFile}

type manifest[T any] struct {
	Version int    `json:"version"`
	JID     string `json:"jid"`
	// Sealed is set if the records hold secrets. The archive has them in clear, so it must be encrypted itself.
	Sealed bool `json:"sealed,omitempty"`
	Cover  T    `json:"cover"`
}

// IsExported reports whether a job has been handed over, and so may not go on here.
func (s Store) IsExported(jid string) bool {
	_, err := s.disk().Stat(s.path(jid, exportedFile))
	return err == nil
}

// Export writes a job's files as a zip archive, with a cover that the importer reads first.
func Export[T any](j *Job, w io.Writer, cover T) error {
	if err := j.Sync(); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	entry, err := archive.Create(manifestFile)
	if err == nil {
		err = json.NewEncoder(entry).Encode(manifest[T]{ArchiveVersion, j.jid, j.IsSealed(), cover})
	}
	for _, name := range archivedFiles {
		if err == nil && name == resumeFile && j.IsSealed() {
			err = j.packUnsealed(archive)
		} else if err == nil {
			err = j.store.pack(archive, j.jid, name)
		}
	}
	return errors.Join(err, archive.Close())
}

func (j *Job) packUnsealed(archive *zip.Writer) error {
	entry, err := archive.Create(resumeFile)
	if err != nil {
		return err
	}
	for record, err := range j.Kept() {
		if err == nil {
			_, err = fmt.Fprintf(entry, "%s\n", record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Store) pack(archive *zip.Writer, jid, name string) error {
	file, err := s.disk().OpenFile(s.path(jid, name), os.O_RDONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	entry, err := archive.Create(name)
	if err == nil {
		_, err = io.Copy(entry, io.NewSectionReader(file, 0, math.MaxInt64))
	}
	return err
}

// MarkExported keeps the job from going on in this folder.
func (j *Job) MarkExported() error {
	return unwritable(j.store.writeFile(j.jid, exportedFile, strings.NewReader(""), true))
}

// Archive is an exported job that has been found whole.
type Archive[T any] struct {
	JID    string
	Cover  T
	files  *zip.Reader
	sealed bool
}

// OpenArchive reads what Export wrote.
func OpenArchive[T any](r io.ReaderAt, size int64) (*Archive[T], error) {
	files, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole file of 'plan export': %w", err)
	}
	var m manifest[T]
	err = unpack(files, manifestFile, maxManifest, func(r io.Reader) error { return json.NewDecoder(r).Decode(&m) })
	if m.Version > ArchiveVersion {
		return nil, fmt.Errorf("it has format version %d, and this plan reads up to version %d; use a newer plan", m.Version, ArchiveVersion)
	}
	for _, name := range archivedFiles {
		// Reading to the end compares the checksum.
		if err == nil {
			err = unpack(files, name, maxArchived, func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err })
			if errors.Is(err, fs.ErrNotExist) && name != eventsFile {
				err = nil
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a whole file of 'plan export': %w", err)
	}
	return &Archive[T]{JID: m.JID, Cover: m.Cover, files: files, sealed: m.Sealed}, checkJID(m.JID)
}

func unpack(files *zip.Reader, name string, limit int64, read func(io.Reader) error) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > limit {
		return errors.Join(err, fmt.Errorf("%s is larger than %d MiB", name, limit>>20))
	}
	return read(file)
}

// Into unpacks the job, and has adopt add to it. It takes the place only of a job that was exported.
// Until all is done the job is marked as exported, so that a part of it never runs, and the import can be repeated.
func (a *Archive[T]) Into(s Store, adopt func(*Job) error) error {
	if err := s.makeFolder(s.path(a.JID, "")); err != nil {
		return unwritable(err)
	}
	lock, err := s.lock(a.JID)
	if err != nil {
		return err
	}
	if _, err := s.Resolve(a.JID); err == nil && !s.IsExported(a.JID) {
		return errors.Join(fmt.Errorf("job %s is in %s already; only a job that has been exported from there can be replaced", a.JID, s.Dir), lock.Close())
	}
	err = s.writeFile(a.JID, exportedFile, strings.NewReader(""), true)
	if err == nil {
		err = s.removeIfThere(a.JID, sealedFile)
	}
	for _, name := range archivedFiles {
		if err == nil && name == resumeFile && a.sealed {
			err = fs.ErrNotExist // it never touches the disk in clear
		} else if err == nil {
			err = unpack(a.files, name, maxArchived, func(r io.Reader) error { return s.writeFile(a.JID, name, r, true) })
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = s.removeIfThere(a.JID, name)
		}
	}
	if err := errors.Join(unwritable(err), lock.Close()); err != nil {
		return err
	}
	j, err := s.Reopen(a.JID)
	if err != nil {
		return err
	}
	if a.sealed {
		err = unpack(a.files, resumeFile, maxArchived, j.keepSealed)
	}
	if err == nil {
		err = adopt(j)
	}
	if err == nil {
		err = j.Sync()
	}
	if err == nil {
		err = s.removeIfThere(a.JID, exportedFile)
		s.disk().SyncDir(s.path(a.JID, ""))
	}
	return errors.Join(err, j.Close(false))
}

// keepSealed seals the job, and keeps the lines of a resume file.
func (j *Job) keepSealed(r io.Reader) error {
	lines, err := bufio.NewReader(r), j.Seal()
	for err == nil {
		var record []byte
		if record, err = lines.ReadBytes('\n'); err == nil {
			err = j.Keep(record)
		} else if errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}
