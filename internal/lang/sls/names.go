package sls

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/suggest"
)

// extensions are those of a state file, in order of preference.
var extensions = []string{".sls", ".yaml", ".yml"}

// pillarExtensions has JSON too, which sops knows by that extension.
var pillarExtensions = []string{".sls", ".yaml", ".yml", ".json"}

// unit is a file under its SLS name.
type unit struct {
	env, name string
	file      *file
}

// pathOf turns an SLS name into a path without an extension.
func pathOf(name string) string { return strings.ReplaceAll(name, ".", "/") }

// nameOf returns the SLS name of a path inside a root.
func nameOf(filePath string) string {
	stem := strings.TrimSuffix(filePath, path.Ext(filePath))
	return strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", ".")
}

// byStem finds STEM.sls or STEM/init.sls, and else the same with another extension.
func (r *roots) byStem(env, stem string) (*file, error) {
	return r.names.get(location{env, stem}, func() (*file, error) {
		wanted := extensions
		if r.isPillar {
			wanted = pillarExtensions
		}
		for _, extension := range wanted {
			for _, name := range []string{stem + extension, stem + "/init" + extension} {
				if f, err := r.file(env, name); !errors.Is(err, fs.ErrNotExist) {
					return f, err
				}
			}
		}
		return nil, fs.ErrNotExist
	})
}

// reference is an SLS name or a glob, as a top file, an include or the user gave it.
type reference struct {
	env    string
	folder string // that a relative include starts from
	name   string
}

func (ref reference) String() string {
	if ref.folder == "" {
		return ref.name
	}
	return strings.TrimSuffix(strings.ReplaceAll(ref.folder, "/", ".")+"."+ref.name, ".")
}

// relativeReference works out a name that starts with dots: one dot is the
// folder of the file from, and each further one goes up.
func relativeReference(env, name string, from *file) (ref reference, ok bool) {
	rest := strings.TrimLeft(name, ".")
	parts, levels := strings.Split(from.path, "/"), len(name)-len(rest)
	if levels == 0 {
		return reference{env: env, name: name}, true
	}
	if levels > len(parts) {
		return reference{}, false
	}
	return reference{env, path.Join(parts[:len(parts)-levels]...), rest}, true
}

// resolve returns the files that a reference means, or fs.ErrNotExist.
func (r *roots) resolve(ref reference) ([]unit, error) {
	if err := r.checkEnv(ref.env); err != nil {
		return nil, err
	}
	if glob.IsPattern(ref.name) {
		return r.matching(ref)
	}
	f, err := r.byStem(ref.env, path.Join(ref.folder, pathOf(ref.name)))
	// SOPS files often have names such as db.sops.yaml, whose dot stands for no folder.
	if dot := strings.LastIndex(ref.name, "."); r.isPillar && dot > 0 && errors.Is(err, fs.ErrNotExist) {
		f, err = r.byStem(ref.env, path.Join(ref.folder, pathOf(ref.name[:dot])+ref.name[dot:]))
	}
	return []unit{{ref.env, ref.String(), f}}, err
}

// matching works out a glob. Where it matches .sls files it takes only those,
// as formulas keep plain data, such as defaults.yaml, beside them.
func (r *roots) matching(ref reference) ([]unit, error) {
	fixed := pathOf(ref.name[:strings.IndexAny(ref.name, "*?[")])
	folder := path.Join(ref.folder, fixed[:strings.LastIndex(fixed, "/")+1])
	all, err := r.listing(listingKey{location{ref.env, folder}, maxFolderDepth})
	if err != nil {
		return nil, err
	}
	pattern := strings.ReplaceAll(ref.String(), "/", ".")
	matches := slices.DeleteFunc(slices.Clone(all), func(l listed) bool { return !glob.Match(pattern, l.name) })
	if slices.ContainsFunc(matches, listed.isSLS) {
		matches = slices.DeleteFunc(matches, func(l listed) bool { return !l.isSLS() })
	}
	var units []unit
	for _, match := range matches {
		f, err := r.byStem(ref.env, strings.TrimSuffix(strings.TrimSuffix(match.path, path.Ext(match.path)), "/init"))
		if err != nil {
			return nil, err
		}
		units = append(units, unit{ref.env, match.name, f})
	}
	if units == nil {
		return nil, fs.ErrNotExist
	}
	return units, nil
}

// hint offers the name nearest to one that is missing.
func (r *roots) hint(ref reference) string {
	name := ref.String()
	all, _ := r.listing(listingKey{location{ref.env, ""}, strings.Count(pathOf(name), "/") + 2}) // No listing, no hint.
	known := make([]string, len(all))
	for i, entry := range all {
		known[i] = entry.name
	}
	return suggest.Hint(name, known)
}

type listed struct{ name, path string }

func (l listed) isSLS() bool { return path.Ext(l.path) == ".sls" }

type listingKey struct {
	folder location
	depth  int
}

// listing returns the state files in a folder of all roots, sorted by name.
func (r *roots) listing(key listingKey) ([]listed, error) {
	return r.listings.get(key, func() ([]listed, error) {
		var all []listed
		err := r.walk(key.folder, key.depth, func(entry walked) bool {
			if entry.info.IsDir() {
				return !strings.HasPrefix(path.Base(entry.path), ".") && !r.unlisted.isRoot(entry.real)
			}
			full := path.Join(key.folder.path, entry.path)
			if entry.info.Mode().IsRegular() && slices.Contains(extensions, path.Ext(full)) && !strings.HasPrefix(path.Base(full), ".") {
				all = append(all, listed{nameOf(full), full})
			}
			return true
		})
		slices.SortStableFunc(all, func(a, b listed) int { return strings.Compare(a.name, b.name) })
		return all, err
	})
}

func (r *roots) isRoot(realPath string) bool {
	return r != nil && slices.ContainsFunc(r.all, func(root root) bool { return root.real == realPath })
}

// byPath finds a state file by its path: on this machine, or inside a root. It
// returns fs.ErrNotExist for what is no such path, and so may be a name.
func (r *roots) byPath(env, given string) (unit, error) {
	if !slices.Contains(extensions, path.Ext(given)) {
		return unit{}, fs.ErrNotExist
	}
	root, name, inside := r.holder(env, given)
	if !inside {
		if f, err := r.file(env, filepath.ToSlash(given)); err == nil {
			return unit{env, nameOf(f.path), f}, nil
		}
		if _, err := os.Stat(given); err == nil {
			return unit{}, errors.New(given + " is outside the roots; add its folder with --root")
		}
		return unit{}, fs.ErrNotExist
	}
	f, err := r.file(root.env, name)
	if err == nil && f.fullPath != filepath.Join(root.dir, name) {
		f, err = r.fileIn(root, name) // An earlier root has a file of the same name.
	}
	return unit{root.env, nameOf(name), f}, err
}

// holder finds the root that holds an existing file. One of env is preferred.
func (r *roots) holder(env, given string) (found root, name string, ok bool) {
	dir, err := filepath.Abs(filepath.Dir(given))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if _, missing := os.Stat(given); err != nil || missing != nil {
		return root{}, "", false
	}
	for _, root := range r.all {
		inner, inside := localpath.Relative(root.real, filepath.Join(dir, filepath.Base(given)))
		if inside && (!ok || (found.env != env && root.env == env)) {
			found, name, ok = root, filepath.ToSlash(inner), true
		}
	}
	return found, name, ok
}

// Locate returns the SLS name of a state file that is given by its path. Anything else is returned as it is.
func (t *Tree) Locate(given string) string {
	if u, err := t.states.byPath(baseEnv, given); err == nil {
		return u.name
	}
	return given
}
