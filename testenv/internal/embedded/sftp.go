package embedded

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pkg/sftp"
)

// files serves SFTP. It runs with this process's powers, so unlike the shell
// it is confined to the host's folder.
type files struct {
	root  *os.Root
	owner owner
}

func (h *host) serveFiles(channel io.ReadWriteCloser) (status int) {
	root, err := os.OpenRoot(h.root)
	if err != nil {
		return 1
	}
	defer root.Close()
	f := files{root, h.rack.owner}
	handlers := sftp.Handlers{FileGet: f, FilePut: f, FileCmd: f, FileList: f}
	if err := sftp.NewRequestServer(channel, handlers, sftp.WithStartDirectory(h.home())).Serve(); err != nil && !errors.Is(err, io.EOF) {
		return 1
	}
	return 0
}

// local returns a path that os.Root takes, or refuses if it leads outside.
func (f files) local(path string) string {
	if relative, err := filepath.Rel(f.root.Name(), path); err == nil {
		return relative
	}
	return path
}

func (f files) own(path string) error {
	if !f.owner.other {
		return nil
	}
	return f.root.Lchown(path, f.owner.uid, f.owner.gid)
}

func (f files) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	return f.root.Open(f.local(r.Filepath))
}

func (f files) Filewrite(r *sftp.Request) (io.WriterAt, error) { return f.OpenFile(r) }

func (f files) OpenFile(r *sftp.Request) (sftp.WriterAtReaderAt, error) {
	asked, flags := r.Pflags(), os.O_RDWR
	for flag, set := range map[int]bool{os.O_CREATE: asked.Creat, os.O_TRUNC: asked.Trunc, os.O_EXCL: asked.Excl} {
		if set {
			flags |= flag
		}
	}
	path := f.local(r.Filepath)
	file, err := f.root.OpenFile(path, flags, 0o644)
	if err != nil {
		return nil, err
	}
	if err := f.own(path); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (f files) Filecmd(r *sftp.Request) error {
	path := f.local(r.Filepath)
	switch r.Method {
	case "Setstat":
		if r.AttrFlags() != (sftp.FileAttrFlags{Permissions: true}) {
			return sftp.ErrSSHFxOpUnsupported
		}
		return f.root.Chmod(path, r.Attributes().FileMode().Perm())
	case "Rename":
		return f.root.Rename(path, f.local(r.Target))
	case "Remove", "Rmdir":
		return f.root.Remove(path)
	case "Mkdir":
		if err := f.root.Mkdir(path, 0o755); err != nil {
			return err
		}
		return f.own(path)
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (f files) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	path := f.local(r.Filepath)
	switch r.Method {
	case "Stat":
		info, err := f.root.Stat(path)
		return listing{info}, err
	case "List":
		dir, err := f.root.Open(path)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		infos, err := dir.Readdir(0)
		return listing(infos), err
	}
	return nil, sftp.ErrSSHFxOpUnsupported
}

type listing []fs.FileInfo

func (l listing) ListAt(page []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(page, l[offset:]), nil
}
