// Package saltconfig reads what plan can use of a Salt master's configuration, and names the rest.
package saltconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/lang/saltjinja"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
)

// Config is a master's configuration, in the terms of plan's flags.
type Config struct {
	Roots, PillarRoots, Rosters []string
	GPGHome                     string
	Settings
	// Warnings name the settings that are not honoured.
	Warnings []string
}

// Settings are those that no flag stands for. Jobs store them.
type Settings struct {
	// Nodegroups holds the words of each group's target.
	Nodegroups map[string][]string `json:"nodegroups,omitempty"`
	// Login is YAML: what a roster's entries have unless they say otherwise.
	Login string `json:"login,omitempty"`
	// StateSyntax is for state and pillar files, and FileSyntax for other templates. Nil is Jinja's default.
	StateSyntax *jinja.Syntax `json:"state_syntax,omitempty"`
	FileSyntax  *jinja.Syntax `json:"file_syntax,omitempty"`
	// MergePillarLists is pillar_merge_lists.
	MergePillarLists bool `json:"merge_pillar_lists,omitempty"`
}

// reader takes each setting that it honours out of left.
type reader struct {
	Config
	file   string
	left   *value.Map
	faults diag.List
}

// Read reads a file, or the file "master" of a folder, with all that it includes.
func Read(file string) (*Config, error) {
	if localpath.IsFolder(file) {
		file = filepath.Join(file, "master")
	}
	settings, err := loadWithIncludes(file)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, left: settings}
	for _, read := range []func(){r.readRoots, r.readRoster, r.readLogin, r.readNodegroups, r.readJinja, r.readMerging, r.reportLeft} {
		read()
	}
	if r.faults != nil {
		return nil, r.faults
	}
	return &r.Config, nil
}

func load(file string) (*value.Map, error) {
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	document, err := saltyaml.Load(text, saltyaml.Options{File: file})
	if fault, is := errors.AsType[*saltyaml.Error](err); is {
		fault.Excerpt = "" // the file may hold passwords
	}
	settings, isMap := document.(*value.Map)
	if err == nil && !isMap && document != nil {
		err = fmt.Errorf("%s:1: a master's configuration is a map of settings", file)
	}
	return cmp.Or(settings, value.NewMap()), err
}

// loadWithIncludes follows Salt's master_config: included files are merged with each other, and replace the main file's settings.
func loadWithIncludes(file string) (*value.Map, error) {
	parts := "master.d"
	if filepath.Base(file) == "minion" { // of a host without a master
		parts = "minion.d"
	}
	settings, err := load(file)
	if errors.Is(err, fs.ErrNotExist) && parts == filepath.Base(file)+".d" && localpath.IsFolder(file+".d") {
		settings, err = value.NewMap(), nil // Salt needs no main file
	}
	if err != nil {
		return nil, err
	}
	if !settings.Has("default_include") {
		settings.Set("default_include", parts+"/*.conf")
	}
	seen := map[string]bool{file: true}
	for _, key := range []string{"default_include", "include"} {
		included := value.NewMap()
		if err := include(included, settings, key, filepath.Dir(file), seen); err != nil {
			return nil, err
		}
		for name, v := range included.All() {
			settings.SetAt(name, v, included.KeyOrigin(name), included.Origin(name))
		}
	}
	return settings, nil
}

func include(into, from *value.Map, key, dir string, seen map[string]bool) error {
	given, _ := from.Get(key)
	at := from.Origin(key)
	if from.Delete(key); given == nil {
		return nil
	}
	patterns, err := signature.Strings(given, at)
	if err != nil {
		return diag.Errorf(at, "%s: %v", key, err)
	}
	for _, pattern := range patterns {
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(pattern, "~/") {
			pattern = home + pattern[1:]
		}
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(dir, pattern)
		}
		files, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return seen[file] }) {
			seen[file] = true
			settings, err := load(file)
			if err == nil {
				err = include(settings, settings, "include", filepath.Dir(file), seen)
			}
			if err != nil {
				return err
			}
			value.Merge(into, settings, true)
		}
	}
	return nil
}

func (r *reader) warn(at value.Origin, format string, args ...any) {
	r.Warnings = append(r.Warnings, diag.Errorf(cmp.Or(at, value.Origin{File: r.file}), format, args...).Summary())
}

// take returns a setting, which then counts as honoured.
func (r *reader) take(key string) (value.Value, value.Origin) {
	defer r.left.Delete(key)
	v, _ := r.left.Get(key)
	return v, r.left.KeyOrigin(key)
}

func (r *reader) takeText(key, otherwise string) string {
	v, at := r.take(key)
	if v == nil {
		return otherwise
	}
	text, err := signature.Text(v, at)
	if err != nil {
		r.faults.Add(at, "%s: %v", key, err)
	}
	return text
}

func (r *reader) takeMap(key string) *value.Map {
	v, at := r.take(key)
	m, isMap := v.(*value.Map)
	if !isMap && value.Truth(v) {
		r.faults.Add(at, "%s must be a map, not a %s", key, value.TypeName(v))
	}
	return m
}

func (r *reader) readRoster() {
	at := r.left.KeyOrigin("roster_file")
	roster := r.takeText("roster_file", filepath.Join(filepath.Dir(r.file), "roster"))
	if _, err := os.Stat(roster); err == nil {
		r.Rosters = []string{roster}
	} else if at.File != "" {
		r.warn(at, "there is no roster %s", roster)
	}
	if keys := r.takeText("gpg_keydir", filepath.Join(filepath.Dir(r.file), "gpgkeys")); localpath.IsFolder(keys) {
		r.GPGHome = keys
	}
}

// loginKeys are the keys of a roster that the master's ssh_KEY gives a default for.
var loginKeys = []string{"user", "port", "priv", "sudo", "sudo_user", "timeout", "options"}

func (r *reader) readLogin() {
	login := value.NewMap()
	for _, key := range loginKeys {
		if v, _ := r.take("ssh_" + key); v != nil && key == "options" {
			login.Set("ssh_options", v)
		} else if v != nil {
			login.Set(key, v)
		}
	}
	defaults := r.takeMap("roster_defaults")
	for key, v := range defaults.All() {
		if strings.Contains(value.Str(key), "passw") && !strings.HasPrefix(value.Str(v), "sdb://") {
			r.warn(defaults.KeyOrigin(key), "roster_defaults' %s is not honoured, as jobs would store it; put it in the roster", key)
		} else {
			login.Set(key, v)
		}
	}
	if key, _ := login.Get("priv"); key != nil && !strings.HasPrefix(value.Str(key), "~") && key != "agent-forwarding" {
		absolute, _ := filepath.Abs(value.Str(key))
		login.Set("priv", absolute)
	}
	if login.Len() > 0 {
		r.Login = saltyaml.Dump(login, saltyaml.DumpOptions{})
	}
}

func (r *reader) readNodegroups() {
	r.Nodegroups = map[string][]string{}
	for _, key := range []string{"ssh_list_nodegroups", "nodegroups"} {
		groups := r.takeMap(key)
		for name, target := range groups.All() {
			words, err := signature.Strings(target, groups.Origin(name))
			if _, isList := target.(*value.List); !isList {
				words = strings.Fields(strings.Join(words, " "))
			}
			if key == "ssh_list_nodegroups" {
				words = []string{"L@" + strings.Join(words, ",")}
			}
			if r.Nodegroups[value.Str(name)] = words; err != nil {
				r.faults.Add(groups.KeyOrigin(name), "the nodegroup '%s': %v", name, err)
			}
		}
	}
}

func (r *reader) readJinja() {
	older := value.NewMap()
	for _, option := range []string{"trim_blocks", "lstrip_blocks"} {
		if on, _ := r.take("jinja_" + option); value.Truth(on) {
			older.Set(option, true)
		}
	}
	r.FileSyntax, r.StateSyntax = r.syntax("jinja_env", older), r.syntax("jinja_sls_env", older)
}

func (r *reader) readMerging() {
	v, at := r.take("pillar_merge_lists")
	if v == nil {
		return
	}
	var err error
	if r.MergePillarLists, err = signature.Bool(v); err != nil {
		r.faults.Add(at, "pillar_merge_lists: %v", err)
	}
}

func (r *reader) syntax(key string, older *value.Map) *jinja.Syntax {
	options := cmp.Or(r.takeMap(key), value.NewMap())
	value.Merge(options, older, false)
	if options.Len() == 0 {
		return nil
	}
	syntax := jinja.NewEnvironment().Syntax
	for name, v := range options.All() {
		if v == nil || (name == "autoescape" && v == false) {
			continue
		}
		if err := saltjinja.SetOption(strings.ToLower(value.Str(name)), v, &syntax); err != nil {
			r.warn(options.KeyOrigin(name), "%s is not honoured in full: %v", key, err)
		}
	}
	return &syntax
}
