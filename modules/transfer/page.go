package transfer

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/sshplan/sshplan/internal/checksum/hashed"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const (
	// pageBytes bounds the archive in which a page's small files travel.
	pageBytes  = 16 << 20
	folderMode = fs.ModeDir | 0o700
)

// difference is an item that the host lacks.
type difference struct {
	*item
	place string
	old   hostfile.Info
}

// sendPage brings some items to their places below root.
func (s *sender) sendPage(ctx context.Context, root string, items []*item, changed *tally) error {
	wanted, err := s.compare(ctx, root, items)
	if err != nil {
		return err
	}
	s.meter.done.Add(sizeOfItems(items) - sizeOfItems(itemsOf(wanted)))
	left := wanted
	if !s.Test {
		if left, err = s.writeTogether(ctx, root, wanted); err != nil {
			return err
		}
	}
	for _, d := range wanted {
		if len(left) > 0 && left[0].item == d.item {
			if err := s.write(ctx, left[0]); err != nil {
				return fmt.Errorf("%s: %w", d.place, err)
			}
			left = left[1:]
		}
		s.meter.sending.Store(nil)
		s.meter.done.Add(d.size)
		changed.add(d.place, d.mode, d.size)
	}
	return nil
}

func itemsOf(differences []difference) (items []*item) {
	for _, d := range differences {
		items = append(items, d.item)
	}
	return items
}

func sizeOfItems(items []*item) (bytes int64) {
	for _, it := range items {
		bytes += it.size
	}
	return bytes
}

// compare returns the items that differ on the host, in two requests.
func (s *sender) compare(ctx context.Context, root string, items []*item) (wanted []difference, err error) {
	s.Host.DropAnswers()
	all, stats, sums := make([]difference, len(items)), make([]modules.Probe, len(items)), []modules.Probe(nil)
	for i, it := range items {
		all[i] = difference{item: it, place: below(root, it.relative)}
		stats[i] = hostfile.Stat(all[i].place)
	}
	if _, err := s.Host.Look(ctx, stats...); err != nil {
		return nil, err
	}
	for i := range all {
		d := &all[i]
		if d.old, err = hostfile.LookupLink(ctx, s.c, d.place); err != nil {
			return nil, err
		}
		// Only the path that the operator has named is followed. Another's link must not lead root's writes elsewhere.
		if d.relative != "." {
			d.old.Entry = d.old.Self
		}
		if d.mayBeThere() {
			sums = append(sums, hostfile.SumProbe(d.old.Entry, hostfile.SHA256))
		}
	}
	if _, err := s.Host.Look(ctx, sums...); err != nil {
		return nil, err
	}
	for _, d := range all {
		if isThere, err := s.isThere(ctx, d); err != nil {
			return nil, err
		} else if !isThere {
			wanted = append(wanted, d)
		}
	}
	return wanted, nil
}

func (d difference) mayBeThere() bool {
	return d.mode.IsRegular() && d.old.IsFile() && d.old.Size == d.size
}

func (s *sender) isThere(ctx context.Context, d difference) (bool, error) {
	switch kind := d.old.Kind; {
	case kind == hostfile.Missing:
		return false, nil
	case d.mode.IsDir() && kind == hostfile.Directory:
		return true, nil
	case d.mode.IsDir() || (kind != hostfile.Regular && kind != hostfile.Link):
		return false, fmt.Errorf("%s is a %s on the host, and %s is not", d.place, kindName(kind), d.path())
	case d.isLink() && kind == hostfile.Link:
		target, err := hostfile.LinkTarget(ctx, s.c, d.old.Self)
		return target == d.target, err
	case !d.mayBeThere():
		return false, nil
	}
	own, err := d.hash()
	if err != nil {
		return false, err
	}
	theirs, err := hostfile.SumOf(ctx, s.c, d.old.Entry, hostfile.SHA256)
	return theirs.Hex == own.SHA256, err
}

func kindName(kind hostfile.Kind) string {
	switch kind {
	case hostfile.Directory:
		return "folder"
	case hostfile.Regular, hostfile.Link:
		return string(kind)
	}
	return "special file"
}

// modeOf returns the mode of an item that is new. A folder must let its owner fill it.
func (s *sender) modeOf(it *item) hostfile.Mode {
	mode := it.mode.Perm() &^ s.umask
	if it.mode.IsDir() {
		mode |= folderMode.Perm()
	}
	return hostfile.ModeOf(uint32(mode))
}

// member returns what a batch is to make. Its Kind is empty if a batch cannot.
func (s *sender) member(d difference) hostfile.Member {
	m := hostfile.Member{Path: d.place, Old: d.old.Entry}
	switch {
	case d.old.IsLink() || d.size > hostfile.SmallSize || (d.isLink() && d.old.Exists()):
	case d.isLink():
		m.Kind, m.Target = hostfile.Link, d.target
	case d.mode.IsDir():
		m.Kind, m.Mode = hostfile.Directory, s.modeOf(d.item)
	case d.old.Exists():
		m.Kind, m.Read = hostfile.Regular, d.read
	default:
		m.Kind, m.Read, m.Mode = hostfile.Regular, d.read, s.modeOf(d.item)
	}
	return m
}

// writeTogether sends what it can as one archive, and returns the rest, in order.
func (s *sender) writeTogether(ctx context.Context, root string, wanted []difference) (left []difference, err error) {
	if len(wanted) < 2 {
		return wanted, nil
	}
	// A batch wants a clean, absolute root.
	resolved, err := hostfile.RealPath(ctx, s.c, root)
	if err != nil {
		return nil, err
	}
	batch := hostfile.Batch{Root: resolved}
	for _, d := range wanted {
		if m := s.member(d); m.Kind == hostfile.Missing {
			left = append(left, d)
		} else {
			m.Path = below(resolved, d.relative)
			batch.Members = append(batch.Members, m)
		}
	}
	if len(batch.Members) == 0 {
		return left, nil
	}
	if _, whole, err := hostfile.WriteBatch(ctx, s.c, batch); whole || err != nil {
		return left, err
	}
	return s.compare(ctx, root, itemsOf(wanted))
}

func (s *sender) write(ctx context.Context, d difference) error {
	switch {
	case s.Test:
		return nil
	case d.mode.IsDir():
		return s.act(ctx, "folder", hostfile.MakeDirs(d.place, hostfile.Owner{}, s.modeOf(d.item)))
	case d.isLink():
		return s.act(ctx, "link", hostfile.Temporary("t", d.place)+linkScript.With(shell.Vars{"target": d.target, "place": hostfile.Operand(d.place)}))
	}
	change := hostfile.Change{Path: d.place, ReplaceLink: d.relative != "."}
	if !d.old.IsFile() {
		change.Mode = s.modeOf(d.item)
	}
	var err error
	if d.size > hostfile.MaxInline {
		change.Stage = func(ctx context.Context, dir string) (string, error) {
			return s.Host.Stage(ctx, s.content(d.item), dir)
		}
	} else if change.Data, err = d.read(); err != nil {
		return err
	}
	_, err = hostfile.Replace(ctx, s.c, d.old, change)
	return err
}

// content describes a large file, which is hashed while it is first sent.
func (s *sender) content(it *item) modules.Content {
	return modules.Content{Size: it.size, Open: func() (io.ReadCloser, error) {
		file, err := os.Open(it.path())
		if err != nil {
			return nil, err
		}
		s.meter.sending.Store(file)
		return hashed.File{File: file, Sums: it.hash}, nil
	}}
}
