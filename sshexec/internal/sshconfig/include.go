package sshconfig

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// include reads the files at once, unless their names depend on the host.
func (p *parser) include(d directive, in scope) error {
	if in.depth >= maxIncludeDepth {
		return fmt.Errorf("Include nests more than %d deep; does a file include itself?", maxIncludeDepth)
	}
	enclosing := p.sections[len(p.sections)-1].guard
	for _, pattern := range d.args {
		paths, err := p.local.glob(pattern, in.dir, tokens{'d': p.local.Home, 'u': p.local.User, 'i': p.local.UID})
		if token, waits := errors.AsType[*unknownToken](err); waits && strings.ContainsAny(token.letter, "ChjkLlnpr") {
			p.add(directive{keyword: d.keyword, args: []string{pattern}, at: d.at, in: scope{dir: in.dir, depth: in.depth + 1}})
			continue
		}
		if err != nil {
			return err
		}
		for _, path := range paths {
			if err := p.readIfPresent(path, scope{in.dir, enclosing, in.depth + 1}); err != nil {
				return err
			}
		}
		p.open(enclosing)
	}
	return nil
}

// include applies the files that a directive names for this host. Each is parsed once for all hosts.
func (r *resolution) include(c *Config, d directive) error {
	t, err := r.matchTokens()
	if err != nil {
		return err
	}
	paths, err := r.local.glob(d.args[0], d.in.dir, t)
	if err != nil {
		return err
	}
	for _, path := range paths {
		load, _ := c.perHost.LoadOrStore(path, sync.OnceValues(func() (*Config, error) {
			p := &parser{Config: &Config{local: c.local, byName: map[string][]int{}}}
			return p.Config, p.readIfPresent(path, d.in)
		}))
		included, err := load.(func() (*Config, error))()
		if err != nil {
			return err
		}
		if err := r.applyConfig(included); err != nil {
			return err
		}
	}
	return nil
}

func (l Local) glob(pattern, dir string, t tokens) ([]string, error) {
	pattern, err := t.expand(l.ExpandTilde(pattern), true)
	if err != nil {
		return nil, fmt.Errorf("Include: %w", err)
	}
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("Include %s: %w", pattern, err)
	}
	// As in C's glob, a wildcard passes over hidden files such as an editor's.
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
	}), nil
}
