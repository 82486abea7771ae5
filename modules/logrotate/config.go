package logrotate

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// directive is one setting, and the lines [start, end) of its file that hold it. A script has several.
type directive struct {
	key        string
	value      modules.Value
	start, end int
}

// block is the settings for some logs. end is the line with the closing brace.
type block struct {
	logs       []string
	directives []directive
	end        int
}

type configFile struct {
	hostcmd.Config
	globals []directive
	blocks  []block
}

var scriptKeys = []string{"prerotate", "postrotate", "firstaction", "lastaction", "preremove"}

// typed makes a number of digits, as Salt does. A mode such as 0640 stays text.
func typed(v modules.Value) modules.Value {
	if text, isText := v.(string); isText {
		text = strings.Join(strings.Fields(text), " ")
		if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
			return n
		}
		return text
	}
	return v
}

// isLogs reports whether text outside a block names logs, and not a setting.
func isLogs(text string) bool { return strings.IndexAny(text, `/"'~*`) == 0 }

func parse(file hostcmd.Config) (configFile, error) {
	f, lines := configFile{Config: file}, file.Lines()
	var logs []string
	var open *block
	for i := 0; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		switch {
		case text == "" || text[0] == '#':
		case open == nil && (isLogs(text) || text[0] == '{'):
			names, after, opens := strings.Cut(text, "{")
			more, err := shell.Split(names)
			if after = strings.TrimSpace(after); err != nil || (after != "" && after[0] != '#') {
				return f, fmt.Errorf("%s:%d: expected the names of logs, with nothing after the brace", file.Path, i+1)
			}
			if logs = append(logs, more...); opens {
				open, logs = &block{logs: logs}, nil
			}
		case open != nil && text[0] == '}':
			open.end = i
			f.blocks, open = append(f.blocks, *open), nil
		default:
			d := directiveAt(lines, i)
			if slices.Contains(scriptKeys, d.key) && strings.TrimSpace(lines[d.end-1]) != "endscript" {
				return f, fmt.Errorf("%s:%d: %s has no endscript", file.Path, i+1, d.key)
			}
			if i = d.end - 1; open != nil {
				open.directives = append(open.directives, d)
			} else {
				f.globals = append(f.globals, d)
			}
		}
	}
	if open != nil {
		return f, fmt.Errorf("%s: the block for %s has no closing brace", file.Path, strings.Join(open.logs, " "))
	}
	if logs != nil {
		return f, fmt.Errorf("%s: no block follows %s", file.Path, strings.Join(logs, " "))
	}
	return f, nil
}

func directiveAt(lines []string, start int) directive {
	text := strings.TrimSpace(lines[start])
	d := directive{key: text, value: true, start: start, end: start + 1}
	if at := strings.IndexAny(text, " \t="); at > 0 {
		d.key, d.value = text[:at], typed(strings.TrimLeft(text[at:], " \t="))
	}
	for slices.Contains(scriptKeys, d.key) && d.end < len(lines) && strings.TrimSpace(lines[d.end-1]) != "endscript" {
		d.end++
	}
	return d
}

// config is the main file, and then those that it includes.
type config []configFile

// skipped matches the names that logrotate passes over in a directory.
var skipped = regexp.MustCompile(`(,v|~|\.(bak|cfsaved|disabled|dpkg-\w+|rhn-cfg-tmp-.*|rpm(new|orig|save)|swp|ucf-\w+))$`)

const directChildren = "-maxdepth 1 ! -type d"

func read(ctx context.Context, c *modules.Call, name string) (config, error) {
	// The usual directory is asked for at once, which saves a round trip.
	const usual = "/etc/logrotate.d"
	if _, err := c.Host.Look(ctx, hostfile.Stat(name), hostfile.Content(name), hostfile.Stat(usual), hostfile.Tree(usual, directChildren)); err != nil {
		return nil, err
	}
	var all config
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		file, err := hostcmd.ReadConfig(ctx, c, queue[0])
		if err != nil {
			return nil, err
		}
		if !file.Exists() && all == nil {
			return nil, decide.NotReady(fmt.Errorf("%s does not exist", name))
		}
		parsed, err := parse(file)
		if err != nil {
			return nil, err
		}
		included, err := parsed.included(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, other := range included {
			if !seen[other] {
				seen[other], queue = true, append(queue, other)
			}
		}
		all = append(all, parsed)
	}
	return all, nil
}

// included returns the files that f includes, and asks for all their contents in one request.
func (f configFile) included(ctx context.Context, c *modules.Call) ([]string, error) {
	var names []string
	for _, d := range f.globals {
		if d.key != "include" {
			continue
		}
		name := value.Str(d.value)
		info, err := hostfile.Lookup(ctx, c, name)
		var entries []hostfile.Entry
		if err == nil && info.IsDir() {
			entries, err = hostfile.Walk(ctx, c, name, directChildren)
		} else if info.IsFile() {
			names = append(names, name)
		}
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !skipped.MatchString(entry.Path) {
				names = append(names, entry.Path)
			}
		}
	}
	slices.Sort(names)
	var probes []modules.Probe
	for _, name := range names {
		probes = append(probes, hostfile.Stat(name), hostfile.Content(name))
	}
	_, err := c.Host.Look(ctx, probes...)
	return names, err
}

func settings(directives []directive) *modules.Map {
	all := value.NewMap()
	for _, d := range directives {
		all.Set(d.key, d.value)
	}
	return all
}

// describe returns what Salt's logrotate.show_conf does.
func (all config) describe() *modules.Map {
	described, keysByFile := value.NewMap(), value.NewMap()
	for i, f := range all {
		own := settings(f.globals)
		for _, b := range f.blocks {
			for _, log := range b.logs {
				own.Set(log, settings(b.directives))
			}
		}
		if i > 0 {
			keysByFile.Set(path.Base(f.Path), value.NewList(own.Keys()...))
		}
		value.Merge(described, own, false)
	}
	if described.Has("include") {
		described.Set("include files", keysByFile)
	}
	return described
}

// scope is the place of some settings: a block, or all that is outside blocks.
type scope struct {
	file       configFile
	directives []directive
	// A new setting goes before the line insertAt, between the texts before and after.
	insertAt              int
	indent, before, after string
}

// globalScope returns the last file that has a setting, or else the main one.
func (all config) globalScope(key string) scope {
	for _, f := range slices.Backward(all) {
		if settings(f.globals).Has(key) {
			return scope{file: f, directives: f.globals}
		}
	}
	return scope{file: all[0]}
}

// blockScope returns the block for a log, or else a new one at the end of the main file.
func (all config) blockScope(log string) scope {
	const indent = "    "
	for _, f := range all {
		for _, b := range f.blocks {
			if slices.Contains(b.logs, log) || strings.Join(b.logs, " ") == log {
				return scope{file: f, directives: b.directives, insertAt: b.end, indent: indent}
			}
		}
	}
	return scope{file: all[0], insertAt: len(all[0].Lines()), indent: indent, before: log + " {\n", after: "}\n"}
}

// get returns a setting's value, or false.
func (s scope) get(key string) modules.Value {
	if v, found := settings(s.directives).Get(key); found {
		return v
	}
	return false
}

// with returns the file's text with a setting changed, added or, if v is false, removed. All other lines stay.
func (s scope) with(key string, v modules.Value) string {
	line := fmt.Sprintf("%s %s\n", key, value.Str(v))
	if v == true {
		line = key + "\n"
	}
	lines, done := s.file.Lines(), v == false
	for _, d := range slices.Backward(s.directives) {
		if d.key != key {
			continue
		}
		var replacement []string
		if !done {
			indent, _, _ := strings.Cut(lines[d.start], key)
			replacement, done = []string{indent + line}, true
		}
		lines = slices.Replace(lines, d.start, d.end, replacement...)
	}
	if !done {
		lines = slices.Insert(lines, s.insertAt, s.before+s.indent+line+s.after)
	}
	return strings.Join(lines, "")
}
