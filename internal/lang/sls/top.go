package sls

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// Top returns the SLS names that the top file gives the host, by environment.
func (t *Tree) Top(ctx context.Context, s Scope) (*value.Map, error) {
	wanted, faults := t.renderer(ctx, s, t.states).stateTop("")
	top := value.NewMap()
	for _, w := range wanted {
		if !top.Has(w.env) {
			top.Set(w.env, value.NewList())
		}
		names, _ := top.Get(w.env)
		names.(*value.List).Append(w.name)
	}
	return top, t.report(faults)
}

// want is a reference, and where it was written.
type want struct {
	reference
	origin   value.Origin
	optional bool // by ignore_missing, which only a pillar top file reads
}

// topRule is one target of a top file.
type topRule struct {
	env, target, targetType string
	origin                  value.Origin
	order                   int
	wants                   []want
}

// topReader gathers the rules of top files.
type topReader struct {
	*renderer
	rules  []topRule
	places map[location]int // in rules, by environment and target
	read   map[*file]bool
	faults diag.List
}

func (r *renderer) topReader() *topReader {
	return &topReader{renderer: r, places: map[location]int{}, read: map[*file]bool{}}
}

// stateTop merges top files as Salt's "merge" strategy does: that of base speaks
// for every environment, and each other one only for its own, if base did not.
func (r *renderer) stateTop(named string) ([]want, diag.List) {
	top, faults := r.readStateTop(named)
	if top == nil {
		return nil, faults
	}
	return top.matches()
}

func (r *renderer) readStateTop(named string) (*topReader, diag.List) {
	top, envs := r.topReader(), []string{r.scope.Saltenv}
	if r.scope.Saltenv == "" {
		envs = slices.DeleteFunc(slices.Clone(r.roots.envs), func(env string) bool { return env == baseEnv })
		top.readTop(baseEnv, named, func(string) bool { return true })
	} else if err := r.roots.checkEnv(r.scope.Saltenv); err != nil {
		return nil, diag.List{{Message: err.Error()}}
	}
	for _, env := range envs {
		if !slices.ContainsFunc(top.rules, func(rule topRule) bool { return rule.env == env }) {
			top.readTop(env, named, func(section string) bool { return section == env })
		}
	}
	if named != "" && len(top.read) == 0 && top.faults == nil {
		top.faults.Add(value.Origin{}, "The top file '%s' was not found", named)
	}
	return top, top.faults
}

func (r *renderer) pillarTop() ([]want, diag.List) {
	top, only := r.topReader(), r.scope.Pillarenv
	if only != "" && only != baseEnv && !r.roots.has(only) {
		return nil, diag.List{{Message: r.roots.checkEnv(only).Error()}}
	}
	for _, env := range r.roots.envs {
		if only == "" || env == only {
			top.readTop(env, "", func(section string) bool { return only == "" || section == only })
		}
	}
	slices.SortStableFunc(top.rules, func(a, b topRule) int { return cmp.Compare(a.order, b.order) })
	return top.matches()
}

func (t *topReader) readTop(env, named string, accept func(section string) bool) {
	if !t.roots.has(env) {
		return
	}
	f, err := t.roots.byStem(env, "top")
	if named != "" {
		f, err = t.roots.file(env, strings.TrimPrefix(named, "salt://"))
	}
	if err == nil {
		t.readFile(unit{env: env, file: f}, accept)
	} else if !errors.Is(err, fs.ErrNotExist) {
		t.faults.Add(value.Origin{}, "%v", err)
	}
}

func (t *topReader) readFile(u unit, accept func(section string) bool) {
	if t.read[u.file] {
		return
	}
	t.read[u.file] = true
	data, err := t.load(u, nil, saltyaml.Options{Warn: t.warn, KeepsSpelling: true})
	if err != nil {
		t.faults = append(t.faults, renderFault(u.env+":"+nameOf(u.file.path), u.file, err))
	}
	for key, targets := range data.All() {
		if section := value.Text(key, data.KeyOrigin(key)); section != "include" && accept(section) {
			t.readSection(section, targets, data.KeyOrigin(key))
		}
	}
	included, _ := data.Get("include")
	for name, at := range items(included, data.Origin("include")) {
		units, err := t.roots.resolve(reference{env: u.env, name: value.Text(name, at)})
		if err != nil {
			t.warn(at.String() + ": the top file's include '" + value.Text(name, at) + "' was not found")
			continue
		}
		for _, inner := range units {
			t.readFile(inner, accept)
		}
	}
}

func (t *topReader) readSection(env string, body value.Value, at value.Origin) {
	targets, ok := body.(*value.Map)
	if !ok && body != nil {
		t.faults.Add(at, "The top file matches for saltenv %s are not formatted as a dict", env)
	}
	for key, entries := range targets.All() {
		at := targets.KeyOrigin(key)
		rule := topRule{env: env, target: value.Text(key, at), targetType: "compound", origin: at}
		t.readEntries(&rule, entries, targets.Origin(key))
		if i, again := t.places[location{env, rule.target}]; again {
			t.rules[i] = rule
		} else {
			t.places[location{env, rule.target}] = len(t.rules)
			t.rules = append(t.rules, rule)
		}
	}
}

func (t *topReader) readEntries(rule *topRule, entries value.Value, listAt value.Origin) {
	optional := false
	for entry, at := range items(entries, listAt) {
		settings, isMap := entry.(*value.Map)
		if !isMap {
			t.addWant(rule, rule.env, entry, at)
		}
		for key, setting := range settings.All() {
			switch key {
			case "match":
				rule.targetType = value.Str(setting)
			case "order":
				rule.order, _ = strconv.Atoi(value.Str(setting)) // As in Salt, anything else is 0.
			case "ignore_missing":
				optional = value.Truth(setting)
			default:
				t.addWant(rule, value.Str(key), setting, settings.Origin(key))
			}
		}
	}
	for i := range rule.wants {
		rule.wants[i].optional = optional
	}
}

func (t *topReader) addWant(rule *topRule, env string, name value.Value, at value.Origin) {
	if !isName(name) {
		t.faults.Add(at, "Malformed topfile: under '%s', expected SLS names and 'match: TYPE'", rule.target)
		return
	}
	rule.wants = append(rule.wants, want{reference: reference{env: env, name: value.Text(name, at)}, origin: at})
}

// matches returns what the rules give the host, one environment after the other.
func (t *topReader) matches() ([]want, diag.List) {
	var wanted []want
	var envs []string
	for _, rule := range t.rules {
		if t.faults != nil || t.scope.Facts == nil {
			break
		}
		matched, err := t.scope.Facts.Matches(t.ctx, rule.target, rule.targetType)
		if fault, is := errors.AsType[*diag.Diagnostic](err); is && fault.Code == diag.NoSuchGroup && t.onUnknownGroup != nil {
			t.onUnknownGroup(fault.Name, rule.origin)
			continue
		}
		if t.doesWithoutHost(err) {
			matched, err = t.guessMatch(rule), nil
		}
		if err != nil {
			return nil, diag.List{{At: rule.origin, Message: "Matching the target '" + rule.target + "' failed: " + err.Error(), Err: err}}
		}
		for _, w := range rule.wants {
			if matched {
				wanted = append(wanted, w)
			}
			if matched && !slices.Contains(envs, w.env) {
				envs = append(envs, w.env)
			}
		}
	}
	slices.SortStableFunc(wanted, func(a, b want) int { return slices.Index(envs, a.env) - slices.Index(envs, b.env) })
	return wanted, t.faults
}
