package sls

import (
	"path"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/value"
)

// maxSurveyed is the size above which a file that is no state or pillar file is taken for data.
const maxSurveyed = 1 << 20

// Surveyed is a file of the roots.
type Surveyed struct {
	Env, Path, Shown string
	IsPillar         bool
	// Name compiles the file: it is its SLS name or, if that would not find it, its path. It is "" for what is no state file.
	Name string
	// Text is empty for a large file, and for one that is not text.
	Text string
	// Fault says why an .sls file cannot be read, or why its Jinja cannot be parsed.
	Fault error
}

// Survey visits each file of all roots, except hidden ones and those that an earlier root covers.
func (t *Tree) Survey(visit func(Surveyed)) error {
	for _, r := range []*roots{t.pillars, t.states} {
		for _, env := range r.envs {
			seen := map[string]bool{}
			err := r.walk(location{env, ""}, maxFolderDepth, func(found walked) bool {
				if strings.HasPrefix(path.Base(found.path), ".") {
					return false
				}
				isLarge := found.info.Size() > maxSurveyed && path.Ext(found.path) != ".sls"
				if found.info.Mode().IsRegular() && !seen[found.path] && !isLarge {
					seen[found.path] = true
					visit(t.survey(r, env, found.path))
				}
				return !r.unlisted.isRoot(found.real)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tree) survey(r *roots, env, name string) Surveyed {
	s := Surveyed{Env: env, Path: name, Shown: name, IsPillar: r.isPillar}
	f, err := r.file(env, name)
	if err == nil {
		s.Shown = f.shown
		s.Text, err = f.text()
	}
	if path.Ext(name) != ".sls" {
		return s
	}
	if s.Fault = err; err != nil {
		return s
	}
	u := unit{env, nameOf(name), f}
	stages, err := pipelineOf(f, s.Text)
	if err == nil && stages.jinja && r.isPillar {
		if _, malformed := t.templatesFor(u).ofFile(f); malformed != nil {
			err = renderFault(u.name, f, malformed)
		}
	}
	if s.Fault = err; r.isPillar || err != nil || name == "top.sls" || strings.HasPrefix(name, "_") {
		return s
	}
	if s.Name = u.name; !t.finds(u) {
		s.Name = f.fullPath
	}
	return s
}

func (t *Tree) finds(u unit) bool {
	found, _ := t.states.byStem(u.env, pathOf(u.name))
	return found == u.file
}

// KeepPillars has each host's pillar rendered only once from now on. It is for a check, in which nothing changes.
func (t *Tree) KeepPillars() { t.keptPillars = new(sync.Map) }

// PassOverUnknownGroups has a top file's target match no host if it names a group that is not defined, and tells f of it.
func (t *Tree) PassOverUnknownGroups(f func(name string, at value.Origin)) { t.onUnknownGroup = f }

// DropPillar leaves the pillar roots out from now on, so that state files can be checked although pillar is broken.
func (t *Tree) DropPillar() { t.pillars.envs, t.keptPillars = nil, nil }
