package sls

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// The limits on listing a folder.
const (
	maxFolderDepth = 64
	maxEntries     = 200_000
)

// walked is something below a folder.
type walked struct {
	path string // relative to that folder, with slashes
	real string
	// info describes what a link leads to, or the link itself if that is missing or outside the roots.
	info fs.FileInfo
	link string
}

// walk visits what is below a folder, root by root. It enters a folder if visit returns true.
func (r *roots) walk(folder location, depth int, visit func(walked) bool) error {
	name, err := r.cleanPath(folder.env, folder.path)
	if err != nil {
		return err
	}
	w := &walker{roots: r, visit: visit, depth: depth}
	found := false
	for _, root := range r.all {
		if root.env != folder.env {
			continue
		}
		place, info, err := r.confine(filepath.Join(root.dir, filepath.FromSlash(name)))
		if errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
			continue
		}
		if err != nil {
			return err
		}
		found = true
		if err := w.enter("", []string{place.path()}); err != nil {
			return err
		}
	}
	if !found {
		return notFound(fmt.Sprintf("folder '%s' not found in saltenv '%s'", name, folder.env))
	}
	return nil
}

type walker struct {
	*roots
	visit   func(walked) bool
	depth   int
	visited int
}

// enter lists the last of the folders in trail. A link back into the trail is not followed.
func (w *walker) enter(prefix string, trail []string) error {
	dir := trail[len(trail)-1]
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if w.visited += len(entries); w.visited > maxEntries {
		return fmt.Errorf("%s holds too many files: the limit is %d", w.show(trail[0]), maxEntries)
	}
	for _, entry := range entries {
		found, err := w.describe(path.Join(prefix, entry.Name()), filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if w.visit(found) && found.info.IsDir() && len(trail) < w.depth && !slices.Contains(trail, found.real) {
			if err := w.enter(found.path, append(trail, found.real)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) describe(name, fullPath string) (found walked, err error) {
	found = walked{path: name, real: fullPath}
	if found.info, err = os.Lstat(fullPath); err != nil || found.info.Mode()&fs.ModeSymlink == 0 {
		return found, err
	}
	if place, info, err := w.confine(fullPath); err == nil {
		found.real, found.info = place.path(), info
	}
	found.link, err = os.Readlink(fullPath)
	return found, err
}
