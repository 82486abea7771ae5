package sim

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"syscall"
	"testing/fstest"

	"github.com/sshplan/sshplan/internal/journal"
)

const stateDir = "/state"

var errDead = errors.New("the process was killed")

// disk is the controller's. It promises no more than POSIX does: data lasts once
// its file is synced, and a name, or its removal, once its folder is.
type disk struct {
	names, syncedNames map[string]*inode
	locks              map[string]*process
}

type inode struct {
	isDir        bool
	data, synced []byte
}

func newDisk() *disk {
	names := map[string]*inode{stateDir: {isDir: true}}
	return &disk{names: names, syncedNames: maps.Clone(names), locks: map[string]*process{}}
}

// losePower decides for each name and each file on its own how much of what was not synced is left.
func (d *disk) losePower(r *rand.Rand) {
	left := map[string]*inode{}
	all := slices.AppendSeq(slices.Collect(maps.Keys(d.names)), maps.Keys(d.syncedNames))
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		node := d.names[name]
		if r.IntN(3) == 0 {
			node = d.syncedNames[name]
		}
		if node != nil && (name == stateDir || left[path.Dir(name)] != nil) {
			left[name] = node.afterPowerCut(r)
		}
	}
	d.names, d.syncedNames = left, maps.Clone(left)
}

func (n *inode) afterPowerCut(r *rand.Rand) *inode {
	safe := 0
	for safe < min(len(n.data), len(n.synced)) && n.data[safe] == n.synced[safe] {
		safe++
	}
	data := [][]byte{n.synced, n.data, n.data[:safe+r.IntN(len(n.data)-safe+1)]}[r.IntN(3)]
	return &inode{isDir: n.isDir, data: bytes.Clone(data), synced: bytes.Clone(data)}
}

func (n *inode) info(name string) (fs.FileInfo, error) {
	file := &fstest.MapFile{Data: n.data}
	if n.isDir {
		file.Mode = fs.ModeDir
	}
	return fstest.MapFS{path.Base(name): file}.Stat(path.Base(name))
}

// mount is the disk as one process sees it. Once that is killed, it can change nothing.
type mount struct {
	*world
	process *process
	disk    *disk
}

func (w *world) mount(p *process) mount { return mount{w, p, p.disk} }

func (m mount) store() journal.Store { return journal.Store{Dir: stateDir, FS: m} }

// change lets a fault strike before the disk is changed, and says why it then cannot be.
func (m mount) change(needsSpace bool) error {
	m.reach(m.process, "", diskChange)
	return m.process.diskError(needsSpace)
}

func (p *process) diskError(needsSpace bool) error {
	switch {
	case p.dead:
		return errDead
	case needsSpace && !p.diskFullAt.IsZero():
		p.refusedWrite()
		return syscall.ENOSPC
	}
	return nil
}

func (m mount) create(name string, isDir bool) error {
	if m.disk.names[path.Dir(name)] == nil {
		return fs.ErrNotExist
	}
	if err := m.change(true); err != nil {
		return err
	}
	m.disk.names[name] = &inode{isDir: isDir}
	return nil
}

func (m mount) OpenFile(name string, flag int, _ fs.FileMode) (journal.File, error) {
	defer m.lock()()
	if m.disk.names[name] == nil {
		if flag&os.O_CREATE == 0 {
			return nil, fs.ErrNotExist
		}
		if err := m.create(name, false); err != nil {
			return nil, err
		}
	}
	f := &file{mount: m, name: name, inode: m.disk.names[name]}
	if flag&os.O_TRUNC != 0 {
		return f, f.truncate(0)
	}
	return f, nil
}

func (m mount) Stat(name string) (fs.FileInfo, error) {
	defer m.lock()()
	if node := m.disk.names[name]; node != nil {
		return node.info(name)
	}
	return nil, fs.ErrNotExist
}

func (m mount) ReadDir(dir string) ([]fs.DirEntry, error) {
	defer m.lock()()
	var entries []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(m.disk.names)) {
		if path.Dir(name) != dir {
			continue
		}
		info, err := m.disk.names[name].info(name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, nil
}

func (m mount) Mkdir(name string, _ fs.FileMode) error {
	defer m.lock()()
	if m.disk.names[name] != nil {
		return fs.ErrExist
	}
	return m.create(name, true)
}

func (m mount) Remove(name string) error {
	defer m.lock()()
	if m.disk.names[name] == nil {
		return fs.ErrNotExist
	}
	if err := m.change(false); err != nil {
		return err
	}
	delete(m.disk.names, name)
	return nil
}

// RemoveAll is only for pruning, which the simulation does not do.
func (m mount) RemoveAll(string) error { return errors.ErrUnsupported }

func (m mount) SyncDir(dir string) {
	defer m.lock()()
	if m.change(false) != nil {
		return
	}
	maps.DeleteFunc(m.disk.syncedNames, func(name string, _ *inode) bool { return path.Dir(name) == dir })
	for name, node := range m.disk.names {
		if path.Dir(name) == dir {
			m.disk.syncedNames[name] = node
		}
	}
}

func (m mount) Lock(name string) (io.Closer, error) {
	if m.Locked(name) {
		return nil, journal.ErrRunning
	}
	defer m.lock()()
	m.disk.locks[name] = m.process
	return heldLock{m, name}, nil
}

func (m mount) Locked(name string) bool {
	defer m.lock()()
	holder := m.disk.locks[name]
	return holder != nil && !holder.dead
}

type heldLock struct {
	mount
	name string
}

func (l heldLock) Close() error {
	defer l.lock()()
	delete(l.disk.locks, l.name)
	return nil
}

type file struct {
	mount
	*inode
	name string
}

func (f *file) Name() string { return f.name }

func (f *file) Close() error { return nil }

func (f *file) Stat() (fs.FileInfo, error) {
	defer f.lock()()
	return f.info(f.name)
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	defer f.lock()()
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

// WriteAt writes up to the byte of its fault, lets that strike, and writes the rest if it still can.
func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	defer f.lock()()
	if err := f.process.diskError(true); err != nil {
		return 0, err
	}
	if offset != int64(len(f.data)) {
		return 0, errors.New("the journal only appends")
	}
	done := 0
	if due, isDue := f.due(f.process, "", diskWrite, len(p)); isDue {
		done = due.Byte
		f.data = append(f.data, p[:done]...)
		f.inject(f.process, due)
		if err := f.process.diskError(done < len(p)); err != nil {
			return done, err
		}
	}
	f.data = append(f.data, p[done:]...)
	return len(p), nil
}

func (f *file) Truncate(size int64) error {
	defer f.lock()()
	return f.truncate(int(size))
}

func (f *file) truncate(size int) error {
	if f.process.dead {
		return errDead
	}
	f.data = f.data[:size:size] // so that what is appended does not overwrite what was synced
	return nil
}

func (f *file) Sync() error {
	defer f.lock()()
	if err := f.change(false); err != nil {
		return err
	}
	f.synced = f.data
	return nil
}
