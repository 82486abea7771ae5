package sls

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

// The limits on the files of one run, and on those of one pillar.
const (
	maxIncludeDepth = 500
	maxFiles        = 20_000
)

func tooManyIncludes(u unit) *diag.Diagnostic {
	return diag.Errorf(value.Origin{File: u.file.shown}, "includes go too far: the limit is %d levels or %d files", maxIncludeDepth, maxFiles)
}

// gathered is the files of a run, in the two orders that Salt's render_state gives them.
type gathered struct {
	opened []*stateFile // each before its includes: the order of extensions
	closed []*stateFile // each after its includes: the order of states
}

// gatherer renders state files and follows their includes.
type gatherer struct {
	*renderer
	gathered
	seen   map[location]bool
	faults diag.List
}

func (r *renderer) gather(request Request) (gathered, error) {
	g := &gatherer{renderer: r, seen: map[location]bool{}}
	if len(request.SLS) == 0 {
		var wanted []want
		if wanted, g.faults = r.stateTop(request.Top); wanted == nil && g.faults == nil {
			return gathered{}, ErrNoTopMatch
		}
		for _, w := range wanted {
			g.follow(w, 0)
		}
	}
	env := cmp.Or(r.scope.Saltenv, baseEnv)
	for _, name := range request.SLS {
		name = strings.TrimSpace(name)
		switch u, err := r.roots.byPath(env, name); {
		case err == nil:
			g.add(u, 0)
		case errors.Is(err, fs.ErrNotExist):
			g.follow(want{reference: reference{env: env, name: name}}, 0)
		default:
			g.faults.Add(value.Origin{}, "%v", err)
		}
	}
	return g.gathered, r.report(g.faults)
}

func (g *gatherer) follow(w want, depth int) {
	units, err := g.roots.resolve(w.reference)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case err == nil:
		for _, u := range units {
			g.add(u, depth)
		}
	case !missing:
		g.faults.Add(w.origin, "%v", err)
	case depth == 0 || glob.IsPattern(w.name):
		hint := g.roots.hint(w.reference)
		fault := diag.Errorf(w.origin, "No matching sls found for '%s' in env '%s'%s", w.reference, w.env, hint)
		fault.Code, g.faults = diag.NoSuchSLS, append(g.faults, fault)
		if hint == "" { // The fault's text is Salt's, which scripts look for, so this goes beside it.
			g.warn(fmt.Sprintf("looked for '%s' in %s; --root names other folders", w.reference, g.roots.searched(w.env)))
		}
	default:
		fault := diag.Errorf(w.origin, "Specified SLS %s in saltenv %s is not available in the roots%s", w.reference, w.env, g.roots.hint(w.reference))
		fault.Code, g.faults = diag.NoSuchInclude, append(g.faults, fault)
	}
}

func (g *gatherer) add(u unit, depth int) {
	key := location{u.env, u.file.shown}
	if g.seen[key] || g.stopped {
		return
	}
	g.seen[key] = true
	if depth > maxIncludeDepth || len(g.seen) > maxFiles {
		g.faults, g.stopped = append(g.faults, tooManyIncludes(u)), true
		return
	}
	out, err := g.render(u, nil)
	if g.doesWithoutHost(err) {
		g.leaveOut(u.file)
		return
	} else if err != nil {
		g.faults = append(g.faults, unlessAnsible(u, diag.List{renderFault(u.env+":"+u.name, u.file, err)})...)
		return
	}
	f := g.stateFile(u, out)
	g.faults = append(g.faults, unlessAnsible(u, f.faults)...)
	g.opened = append(g.opened, f)
	for _, included := range f.includes {
		g.follow(included, depth+1)
	}
	g.closed = append(g.closed, f)
}

func (r *renderer) stateFile(u unit, out rendered) *stateFile {
	options := saltyaml.Options{Warn: r.warn, KeepsSpelling: true}
	broken := func(err error) *stateFile {
		return &stateFile{faults: diag.List{renderFault(u.env+":"+u.name, u.file, err)}}
	}
	key := stateFileKey{textKey: out.textKey, env: u.env, name: u.name}
	var data value.Value
	var err error
	if out.gpg != noGPG {
		if data, err = r.runGPG(out, options); err != nil {
			return broken(err)
		}
		key.mayStandIn = decrypt.MayStandIn(r.ctx)
	}
	return r.stateFiles.get(key, len(out.text), func() *stateFile {
		if out.gpg == noGPG {
			if data, err = out.parse(options); err != nil {
				return broken(err)
			}
			if u.file.hasPGP() { // one that came from pillar has had its warning
				decrypt.WarnOfPGP(data, u.file.shown, r.warn)
			}
		}
		f := readStateFile(u, data, r.warn)
		f.serial, f.size = r.serial.Add(1), len(out.text)
		f.rendering = Rendering{Env: u.env, Name: u.name, Path: u.file.path, Shown: u.file.shown, JSON: out.json, GPG: string(out.gpg), Text: out.text}
		return f
	})
}
