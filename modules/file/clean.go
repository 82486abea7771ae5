package file

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// patterns is include_pat or exclude_pat.
type patterns struct {
	globs       []string
	expressions []*pyre.Regexp
}

func (p *patterns) DecodeArg(v modules.Value, at modules.Origin) error {
	texts, err := signature.Strings(v, at)
	for _, text := range texts {
		if pattern, isExpression := strings.CutPrefix(text, "E@"); isExpression {
			expression, err := pyre.Compile(pattern, 0)
			if err != nil {
				return err
			}
			p.expressions = append(p.expressions, expression)
		} else if text != "" {
			p.globs = append(p.globs, text)
		}
	}
	return err
}

func (p patterns) given() bool { return p.globs != nil || p.expressions != nil }

func (p patterns) match(name string) (bool, error) {
	for _, expression := range p.expressions {
		if found, err := finds(expression, name); found || err != nil {
			return found, err
		}
	}
	return slices.ContainsFunc(p.globs, func(pattern string) bool { return glob.Match(pattern, name) }), nil
}

// cleaning is what clean removes from a directory.
type cleaning struct{ all, topmost []string }

// kept is what clean spares.
type kept struct {
	paths map[string]bool
	trees []string
}

// add keeps a path, and so its parents.
func (k kept) add(name string) {
	for name = path.Clean(name); !k.paths[name]; name = path.Dir(name) {
		k.paths[name] = true
	}
}

func (k kept) has(name string) bool {
	name = path.Clean(name)
	return k.paths[name] || slices.ContainsFunc(k.trees, func(tree string) bool { return isBelow(name, tree) })
}

func isBelow(name, dir string) bool { return strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/") }

// planCleaning spares own, what exclude matches, the files of required states, and the directories that hold any of those.
func planCleaning(ctx context.Context, c *modules.Call, dir string, own []string, exclude patterns) (cleaning, error) {
	if path.Clean(dir) == "/" {
		return cleaning{}, errors.New(`Refusing to clean "/"`)
	}
	entries, err := hostfile.Walk(ctx, c, dir, "")
	if err != nil {
		return cleaning{}, err
	}
	keep, err := requiredFiles(ctx, c, path.Clean(dir), entries)
	if err != nil {
		return cleaning{}, err
	}
	for _, name := range own {
		keep.add(name)
	}
	for _, entry := range entries {
		if excluded, err := exclude.match(strings.TrimPrefix(entry.Path, dir+"/")); err != nil {
			return cleaning{}, err
		} else if excluded {
			keep.add(entry.Path)
		}
	}
	var unwanted cleaning
	for _, entry := range entries {
		if keep.has(entry.Path) {
			continue
		}
		unwanted.all = append(unwanted.all, entry.Path)
		if parent := hostfile.Parent(entry.Path); parent == dir || keep.has(parent) {
			unwanted.topmost = append(unwanted.topmost, entry.Path)
		}
	}
	slices.Sort(unwanted.all)
	slices.Sort(unwanted.topmost)
	return unwanted, nil
}
