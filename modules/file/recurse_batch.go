package file

import (
	"context"
	"path"
	"slices"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// treeBatch is those parts of a tree that one action can do. The others, such as what has something
// in its way, needs a backup or is very large, are done one by one.
type treeBatch struct {
	hostfile.Batch
	parts   []*part
	repairs repairs
	// isDir says of a path whether it is a directory, or will be once the batch is written.
	isDir map[string]bool
	// onTheWay holds what is at the paths of the directories that lead to the parts.
	onTheWay map[string]hostfile.Info
}

// directoriesTo returns the paths below root that items are in, directly or not.
func directoriesTo(root string, items []treeItem) (dirs []string) {
	seen := map[string]bool{}
	for _, item := range items {
		for dir := path.Dir(item.path); len(dir) > len(root) && !seen[dir]; dir = path.Dir(dir) {
			dirs, seen[dir] = append(dirs, dir), true
		}
	}
	return dirs
}

// batch returns nil if it would not save anything.
func (r recurseState) batch(ctx context.Context, parts []part, topIsNew bool) (*treeBatch, error) {
	root := path.Clean(r.path)
	b := &treeBatch{
		Batch:   hostfile.Batch{Root: root, Owner: r.owner()},
		repairs: newRepairs(), isDir: map[string]bool{root: true}, onTheWay: map[string]hostfile.Info{},
	}
	items := make([]treeItem, len(parts))
	for i := range parts {
		items[i] = parts[i].treeItem
	}
	for _, dir := range directoriesTo(root, items) {
		info, err := hostfile.Lookup(ctx, r.c, dir)
		if err != nil {
			return nil, err
		}
		b.onTheWay[dir], b.isDir[dir] = info, info.IsDir()
	}
	for i := range parts {
		p := &parts[i]
		member, err := r.member(ctx, p)
		if err != nil {
			return nil, err
		}
		if (topIsNew && p.path == root) || b.add(p, member, r.DirMode) {
			b.parts = append(b.parts, p)
		}
	}
	if len(b.parts) < 2 {
		return nil, nil
	}
	if b.Before = b.repairs.script(); topIsNew {
		b.Before = hostfile.MakeDirs(r.path, r.owner(), r.DirMode) + b.Before
	}
	return b, nil
}

// member returns what a part is to be. Its Kind is empty if a batch cannot make it that.
func (r recurseState) member(ctx context.Context, p *part) (m hostfile.Member, err error) {
	m = hostfile.Member{Path: p.path, Owner: r.owner()}
	switch {
	case p.link != "" && !p.old.Self.Exists():
		if m.Kind, m.Target = hostfile.Link, p.link; m.Owner != (hostfile.Owner{}) {
			m.Owner, err = withDefaults(ctx, r.c, m.Owner)
		}
	case p.link != "" || p.old.IsLink():
	case p.url == "" && (!p.old.Exists() || p.old.IsDir()):
		m.Kind, m.Mode = hostfile.Directory, r.DirMode
	case p.url == "" || (p.old.Exists() && !p.old.IsFile()):
	case !p.writes():
		m.Kind, m.Mode = hostfile.Regular, r.fileMode(p)
	case p.wanted.Size <= hostfile.MaxText && (!p.old.Exists() || !bool(r.Backup)):
		m.Kind, m.Mode, m.Old = hostfile.Regular, r.fileMode(p), p.old.Entry
		m.Read = func() ([]byte, error) { return p.wanted.Read(ctx, r.c) }
	}
	return m, err
}

func (r recurseState) fileMode(p *part) hostfile.Mode {
	if r.FileMode.keep && p.wanted != nil {
		return p.wanted.Mode
	}
	return r.FileMode.Mode
}

// writes reports whether the part makes its path or gives it new contents, and not only an owner or mode.
func (p *part) writes() bool { return !p.old.Self.Exists() || p.Changes.Has("diff") }

// add reports whether the batch takes a part.
func (b *treeBatch) add(p *part, member hostfile.Member, dirMode hostfile.Mode) bool {
	switch {
	case member.Kind == hostfile.Missing:
		return false
	case !p.writes():
		b.repairs.add(p.old.Entry, perms{member.Owner, member.Mode}.lacking(p.old.Entry))
		return true
	case !b.reach(path.Dir(p.path), member.Owner, dirMode):
		return false
	}
	b.Members = append(b.Members, member)
	b.isDir[p.path] = member.Kind == hostfile.Directory
	return true
}

// reach adds a directory and its parents where they are missing. It fails if something is in their way.
func (b *treeBatch) reach(dir string, owner hostfile.Owner, mode hostfile.Mode) bool {
	if b.isDir[dir] {
		return true
	}
	if b.onTheWay[dir].Self.Exists() || !b.reach(path.Dir(dir), owner, mode) {
		return false
	}
	b.Members, b.isDir[dir] = append(b.Members, hostfile.Member{Path: dir, Kind: hostfile.Directory, Owner: owner, Mode: mode}), true
	return true
}

// write does what it can of a batch, and gives the parts that are done their changes.
func (r recurseState) write(ctx context.Context, b *treeBatch) (whole bool, err error) {
	written, whole, err := hostfile.WriteBatch(ctx, r.c, b.Batch)
	done := b.parts
	if err == nil && !whole {
		done, err = r.alreadyDone(ctx, done)
	}
	if err != nil {
		return false, err
	}
	for _, p := range done {
		switch p.done = p.Changes; {
		case p.url != "" && !p.old.Exists():
			file := r.file(p.treeItem)
			file.Mode.Mode = r.fileMode(p)
			p.done = file.reportedForNewFile(written).report(modules.MapOf("diff", "New file"))
		case p.old.IsDir(): // as file.directory reports it
			p.done = perms{r.owner(), r.DirMode}.lacking(p.old.Entry).report(p.Changes.Copy())
		}
	}
	return whole, nil
}

// alreadyDone looks at the host anew, and returns the parts that need nothing more.
func (r recurseState) alreadyDone(ctx context.Context, parts []*part) (done []*part, err error) {
	c, _ := hostfile.Remembering(r.c)
	for some := range slices.Chunk(parts, pathsPerRequest) {
		var probes []modules.Probe
		for _, p := range some {
			probes = append(probes, hostfile.Stat(p.path), hostfile.Hash(p.path))
		}
		if _, err := c.Host.Look(ctx, probes...); err != nil {
			return nil, err
		}
	}
	for _, p := range parts {
		isDone, err := r.isDone(ctx, c, p)
		if err != nil {
			return nil, err
		}
		if isDone {
			done = append(done, p)
		}
	}
	return done, nil
}

func (r recurseState) isDone(ctx context.Context, c *modules.Call, p *part) (bool, error) {
	now, err := hostfile.LookupLink(ctx, c, p.path)
	switch {
	case err != nil:
		return false, nil //nolint:nilerr // the part's own action meets the fault, and names it
	case p.link != "":
		return now.IsLink(), nil
	case p.url == "":
		return now.IsDir() && perms{r.owner(), r.DirMode}.lacking(now.Entry).none(), nil
	case !now.IsFile() || !(perms{r.owner(), r.fileMode(p)}).lacking(now.Entry).none():
		return false, nil
	case !p.writes():
		return true, nil
	}
	return p.wanted.IsHeldBy(ctx, c, now.Entry)
}
