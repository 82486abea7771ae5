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
type cleaning struct {
	all, topmost []string
	// remaining holds the topmost that do not go with a directory which is replaced.
	// Once a link has that one's place, their paths lead to other files.
	remaining []string
}

// ownTree is what file.recurse puts into a directory, and the paths at which something else makes way for that.
type ownTree struct {
	items    []treeItem
	replaced map[string]bool
}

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

// addTree keeps the items, and what the links among entries lead them to: that is where they are written.
func (k kept) addTree(ctx context.Context, c *modules.Call, own ownTree, entries []hostfile.Entry) error {
	const mostHops = 40 // as Linux
	links := map[string]hostfile.Entry{}
	for _, entry := range entries {
		if name := path.Clean(entry.Path); entry.Kind == hostfile.Link && !own.replaced[name] {
			links[name] = entry
		}
	}
	for _, item := range own.items {
		name := item.path
		for range mostHops {
			k.add(name)
			link := name
			if item.link != "" {
				link = path.Dir(name)
			}
			for link != "/" && !links[link].Exists() {
				link = path.Dir(link)
			}
			if link == "/" {
				break
			}
			target, err := hostfile.LinkTarget(ctx, c, links[link])
			if err != nil {
				return err
			}
			if !path.IsAbs(target) {
				target = path.Join(path.Dir(link), target)
			}
			name = path.Join(target, name[len(link):])
		}
	}
	return nil
}

func (k kept) has(name string) bool {
	name = path.Clean(name)
	return k.paths[name] || slices.ContainsFunc(k.trees, func(tree string) bool { return isBelow(name, tree) })
}

func isBelow(name, dir string) bool { return strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/") }

// planCleaning spares own, what exclude matches, the files of required states, and the directories that hold any of those.
func planCleaning(ctx context.Context, c *modules.Call, dir string, own ownTree, exclude patterns) (cleaning, error) {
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
	if err := keep.addTree(ctx, c, own, entries); err != nil {
		return cleaning{}, err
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
	unwanted.remaining = slices.DeleteFunc(slices.Clone(unwanted.topmost), func(name string) bool { return isBelowAny(path.Clean(name), own.replaced) })
	return unwanted, nil
}
