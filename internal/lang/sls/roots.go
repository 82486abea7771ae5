package sls

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/modules"
)

// roots is the folders of either state files or pillar files, by environment.
type roots struct {
	kind     string   // for messages
	envs     []string // in the order given
	all      []root
	unlisted *roots // folders that globs do not look into
	isPillar bool
	workDir  string
	labels   map[string]string // see Options.Labels
	reads    *readLog

	files    memo[location, *file]
	names    memo[location, *file]
	listings memo[listingKey, []listed]
	folders  memo[location, []modules.Entry]
	shown    sync.Map // file.shown to *file
	realDirs memo[string, string]
	// hashedAhead holds the first location of each list that [Tree.HashAhead] was given.
	hashedAhead sync.Map
}

type root struct {
	env  string
	dir  string // absolute
	real string // without symbolic links
}

// location is a path with slashes, or an SLS name, in an environment.
type location struct{ env, path string }

func newRoots(kind string, specs []string, reads *readLog) (*roots, error) {
	r := &roots{kind: kind, reads: reads}
	r.workDir, _ = os.Getwd() // Without it, messages show absolute paths.
	for _, spec := range specs {
		env, dir, named := strings.Cut(spec, "=")
		if !named || env == "" || strings.ContainsAny(env, `/\`) {
			env, dir = baseEnv, spec
		}
		added, err := newRoot(env, dir)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", kind, dir, err)
		}
		r.all = append(r.all, added)
		if !r.has(env) {
			r.envs = append(r.envs, env)
		}
	}
	return r, nil
}

func newRoot(env, dir string) (root, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return root{}, err
	}
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return root{}, errors.New("there is no such folder")
	}
	real, err := filepath.EvalSymlinks(dir)
	return root{env, dir, real}, err
}

func (r *roots) has(env string) bool { return slices.Contains(r.envs, env) }

func (r *roots) checkEnv(env string) error {
	if r.has(env) {
		return nil
	}
	return fmt.Errorf("No matching salt environment for environment '%s' found; give it a folder with --%s %[1]s=DIR", env, strings.ReplaceAll(r.kind, " ", "-"))
}

// confined is a place inside a root. Opening it cannot leave that root, even if
// a link is changed meanwhile.
type confined struct{ root, name string }

func (c confined) path() string { return filepath.Join(c.root, c.name) }

func (c confined) open() (*os.File, error) { return os.OpenInRoot(c.root, c.name) }

// confine follows the links in a path. They may lead into any root, but nowhere else.
func (r *roots) confine(fullPath string) (confined, fs.FileInfo, error) {
	real, info, err := r.follow(fullPath)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return confined{}, nil, err
	}
	for _, root := range r.all {
		if name, inside := localpath.Relative(root.real, real); inside {
			return confined{root.real, name}, info, nil
		}
	}
	return confined{}, nil, fmt.Errorf("%s is a link that leads out of the %ss, to %s; add that folder as a %[2]s", r.show(fullPath), r.kind, real)
}

// follow returns a path without links. Those of a folder are followed once for all its files.
func (r *roots) follow(fullPath string) (real string, info fs.FileInfo, err error) {
	dir, name := filepath.Split(fullPath)
	if dir, err = r.realDirs.get(dir, func() (string, error) { return filepath.EvalSymlinks(dir) }); err == nil {
		real = filepath.Join(dir, name)
		if info, err = os.Lstat(real); err == nil && info.Mode()&fs.ModeSymlink == 0 {
			return real, info, nil
		}
	}
	if real, err = filepath.EvalSymlinks(fullPath); err == nil {
		info, err = os.Stat(real)
	}
	return real, info, err
}

// searched lists the folders of an environment.
func (r *roots) searched(env string) string {
	var dirs []string
	for _, root := range r.all {
		if root.env == env {
			dirs = append(dirs, root.dir)
		}
	}
	return strings.Join(dirs, ", ")
}

// show shortens a path that is below the working folder, or in a root with a label.
func (r *roots) show(fullPath string) string {
	for _, root := range r.all {
		if label, has := r.labels[root.dir]; has {
			if name, inside := localpath.Relative(root.dir, fullPath); inside {
				return path.Join(label, filepath.ToSlash(name))
			}
		}
	}
	if name, inside := localpath.Relative(r.workDir, fullPath); inside {
		return name
	}
	return fullPath
}

func (r *roots) shownAs(shown string) *file {
	entry, _ := r.shown.Load(shown)
	f, _ := entry.(*file)
	return f
}

// cleanPath refuses a path that climbs out of the roots.
func (r *roots) cleanPath(env, name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(filepath.FromSlash(clean)) {
		return "", fmt.Errorf("'%s' leads out of the %ss", name, r.kind)
	}
	return clean, r.checkEnv(env)
}

// file finds a regular file in the first root that has it.
func (r *roots) file(env, name string) (*file, error) {
	name, err := r.cleanPath(env, name)
	if err != nil {
		return nil, err
	}
	return r.files.get(location{env, name}, func() (*file, error) {
		for _, root := range r.all {
			if root.env != env {
				continue
			}
			if f, err := r.fileIn(root, name); !errors.Is(err, fs.ErrNotExist) {
				return f, err
			}
		}
		return nil, notFound(fmt.Sprintf("'%s' not found in saltenv '%s'", name, env))
	})
}

func (r *roots) fileIn(root root, name string) (*file, error) {
	fullPath := filepath.Join(root.dir, filepath.FromSlash(name))
	place, info, err := r.confine(fullPath)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	f := newFile(name, fullPath, r.show(fullPath), place, info, r.reads.note)
	r.shown.LoadOrStore(f.shown, f)
	return f, nil
}
