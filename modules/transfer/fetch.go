package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const (
	// foldersPerRequest is how many folders one request lists.
	foldersPerRequest = 32
	// namedFaults is how many of the files that could not be read an error names.
	namedFaults = 5
	// oneLevel keeps find(1) from going further down.
	oneLevel = "-prune"
)

// Fetch returns a copy of a file or folder of each host to DIR/HOST/BASENAME.
func Fetch(remote, dir string) (Copy, error) {
	name := path.Base(path.Clean(remote))
	if !isPlainName(name) || remote == "~" || remote == "~/" {
		return nil, fmt.Errorf("'%s' has no name to store it under; give a path that ends in the name of a file or folder", remote)
	}
	return &fetching{remote: remote, name: name, dir: dir}, checkFolder(dir)
}

type fetching struct {
	remote, name, dir string
	// active counts the hosts at work, which share the memory for contents.
	active atomic.Int64
}

// fetcher is one host's part in a fetching.
type fetcher struct {
	Run
	of      *fetching
	c       *modules.Call
	store   *store
	meter   meter
	changed tally
	// faults holds the first few of the unread files' errors.
	faults []error
	unread int
}

// remoteFile is anything on the host, with its path inside the host's folder on the controller.
type remoteFile struct {
	hostfile.Entry
	local string
}

// unreadError says that the host could not give one file or folder. The others are still fetched.
type unreadError struct{ error }

func (f *fetching) Run(ctx context.Context, r Run) (modules.Outcome, error) {
	f.active.Add(1)
	defer f.active.Add(-1)
	from := &fetcher{Run: r, of: f, c: r.call(), store: &store{dir: f.dir, folder: folderOf(r.Host.ID()), temporary: ".plan-cp-" + r.JID}}
	defer from.meter.start(r.Host.Progress)()
	err := from.fetch(ctx)
	err = errors.Join(err, from.store.close(), from.unreadFiles())
	return from.changed.outcome(from.store.path(f.name), r.Test), err
}

func (f *fetcher) fetch(ctx context.Context) error {
	remote := f.of.remote
	if strings.HasPrefix(remote, "~/") {
		l, err := askLogin(ctx, f.Host)
		if err != nil {
			return err
		}
		remote = underHome(remote, l.home)
	}
	top, err := hostfile.Lookup(ctx, f.c, remote)
	switch {
	case err != nil:
		return err
	case !top.Exists() && strings.ContainsAny(remote, "*?"):
		return fmt.Errorf("there is no file or folder %s; a path is not a pattern, so name one file, or fetch its folder", remote)
	case !top.Exists():
		return fmt.Errorf("there is no file or folder %s", remote)
	case !top.IsFile() && !top.IsDir():
		return fmt.Errorf("%s is neither a regular file nor a folder", remote)
	}
	if err := f.store.open(!f.Test); err != nil {
		return err
	}
	top.Path = remote
	folders, err := f.fetchPage(ctx, []remoteFile{{top.Entry, f.of.name}})
	// Taking the latest folders first keeps the list of those that wait short.
	for len(folders) > 0 && err == nil {
		rest := max(0, len(folders)-foldersPerRequest)
		var inner []remoteFile
		inner, err = f.fetchFolders(ctx, folders[rest:])
		folders = append(folders[:rest], inner...)
	}
	return err
}

// fetchFolders fetches what is directly in some folders, and returns the folders among that.
func (f *fetcher) fetchFolders(ctx context.Context, folders []remoteFile) (inner []remoteFile, err error) {
	all, err := f.list(ctx, folders)
	for len(all) > 0 && err == nil {
		n := min(len(all), pageSize)
		var found []remoteFile
		found, err = f.fetchPage(ctx, all[:n])
		all, inner = all[n:], append(inner, found...)
	}
	return inner, err
}

func (f *fetcher) list(ctx context.Context, folders []remoteFile) (all []remoteFile, err error) {
	defer f.Host.DropAnswers()
	probes := make([]modules.Probe, len(folders))
	for i, folder := range folders {
		probes[i] = hostfile.Tree(folder.Path, oneLevel)
	}
	if _, err := f.Host.Look(ctx, probes...); err != nil {
		return nil, err
	}
	for _, folder := range folders {
		entries, err := hostfile.Walk(ctx, f.c, folder.Path, oneLevel)
		if err != nil {
			f.noteUnread(err)
		}
		for _, entry := range entries {
			file, err := inside(folder, entry)
			if err != nil {
				return nil, err
			}
			all = append(all, file)
		}
	}
	return all, nil
}

// inside gives an entry its place on the controller. The host's word for its name is not trusted.
func inside(folder remoteFile, entry hostfile.Entry) (remoteFile, error) {
	name, isBelow := strings.CutPrefix(entry.Path, strings.TrimSuffix(folder.Path, "/")+"/")
	if !isBelow || !isPlainName(name) {
		return remoteFile{}, fmt.Errorf("the host lists %q in %s, which is no name of a file there", entry.Path, folder.Path)
	}
	if entry.Size < 0 {
		return remoteFile{}, fmt.Errorf("the host lists %s with a size of %d", entry.Path, entry.Size)
	}
	if strings.Count(folder.local, string(filepath.Separator)) >= maxDepth {
		return remoteFile{}, fmt.Errorf("%s is more than %d folders deep", folder.Path, maxDepth)
	}
	return remoteFile{entry, filepath.Join(folder.local, name)}, nil
}

// fetchPage stores some files, links and empty folders, and returns the folders.
func (f *fetcher) fetchPage(ctx context.Context, page []remoteFile) (folders []remoteFile, err error) {
	defer f.Host.DropAnswers()
	var files []remoteFile
	for _, file := range page {
		switch file.Kind {
		case hostfile.Regular:
			files = append(files, file)
		case hostfile.Directory:
			folders, err = append(folders, file), f.fetchFolder(file)
		case hostfile.Link:
			err = f.fetchLink(ctx, file)
		default:
			f.Host.Log(modules.Warning, file.Path+" is left out, as it is no file, folder or link")
		}
		if err != nil {
			return nil, err
		}
	}
	if files, err = f.differing(ctx, files); err != nil {
		return nil, err
	}
	return folders, f.fetchFiles(ctx, files)
}

func (f *fetcher) fetchFolder(folder remoteFile) error {
	isThere, err := f.store.hasFolder(folder.local)
	if isThere || err != nil {
		return err
	}
	if !f.Test {
		err = f.store.makeFolder(folder.local, localMode(folder.Entry)|folderMode.Perm())
	}
	return f.count(folder, folderMode, 0, err)
}

func (f *fetcher) fetchLink(ctx context.Context, link remoteFile) error {
	target, err := hostfile.LinkTarget(ctx, f.c, link.Entry)
	if err != nil || f.store.hasLink(link.local, target) {
		return err
	}
	if !f.Test {
		err = f.store.makeLink(link.local, target)
	}
	return f.count(link, fs.ModeSymlink, 0, err)
}

// count notes a change, unless it has failed with err.
func (f *fetcher) count(file remoteFile, mode fs.FileMode, size int64, err error) error {
	if err == nil {
		f.changed.add(f.store.path(file.local), mode, size)
	}
	return err
}

// differing returns the files of which the controller has no equal copy.
func (f *fetcher) differing(ctx context.Context, files []remoteFile) (wanted []remoteFile, err error) {
	var known []remoteFile
	var probes []modules.Probe
	for _, file := range files {
		if size, isThere := f.store.sizeOf(file.local); isThere && file.MayHold(size) {
			known, probes = append(known, file), append(probes, hostfile.SumProbe(file.Entry, hostfile.SHA256))
		} else {
			wanted = append(wanted, file)
		}
	}
	sums, err := f.Host.Look(ctx, probes...)
	if err != nil {
		return nil, err
	}
	for i, file := range known {
		if !f.store.holds(file.local, sums[i].Stdout) {
			wanted = append(wanted, file)
		}
	}
	return wanted, nil
}

// localMode gives others no right to write, and keeps no set-ID bit: the file now belongs to the operator.
func localMode(entry hostfile.Entry) fs.FileMode { return fs.FileMode(entry.Mode.Bits())&0o755 | 0o400 }

func (f *fetcher) noteUnread(err error) {
	if f.unread++; f.unread <= namedFaults {
		f.faults = append(f.faults, err)
	}
}

func (f *fetcher) unreadFiles() error {
	if f.unread > namedFaults {
		return fmt.Errorf("%w\nand %d more could not be read", errors.Join(f.faults...), f.unread-namedFaults)
	}
	return errors.Join(f.faults...)
}
