// Package sshconfig resolves OpenSSH's client configuration as "ssh -G" does.
// The files are parsed once, and Host blocks that list plain names are indexed,
// so that resolving a host does not grow slower with the number of hosts.
package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/text/textfile"
)

const (
	maxIncludeDepth = 16 // as in OpenSSH
	maxFiles        = 50_000
)

// A Config is a parsed set of files. It is safe for concurrent use.
type Config struct {
	local    Local
	sections []section
	// byName indexes the sections that only the named host can enter; general lists the others.
	byName         map[string][]int
	general        []int
	wantsFinalPass bool
	// perHost holds the files that an Include with a host's tokens has named so far.
	perHost sync.Map
}

// A section is a run of directives under one Host or Match line.
type section struct {
	guard      *guard // nil at the top of a file
	directives []directive
}

type directive struct {
	keyword string // in lower case
	args    []string
	// at is the file and line, or empty for an option.
	at string
	// in is where an Include was read, if it must wait for a host.
	in scope
}

func (d directive) locate(err error) error {
	if err == nil || d.at == "" {
		return err
	}
	return fmt.Errorf("%s: %w", d.at, err)
}

// Load reads file, as ssh -F does. If file is empty, it reads the user's and the
// system's files, which need not exist.
func Load(file string, local Local) (*Config, error) { return LoadAfter("", file, local) }

// LoadAfter is Load, but begins with the file first, if that is not empty. So its settings win.
func LoadAfter(first, file string, local Local) (*Config, error) {
	p := &parser{Config: &Config{local: local, byName: map[string][]int{}}}
	userDir := filepath.Join(local.Home, ".ssh")
	if first != "" && first != cmp.Or(file, filepath.Join(userDir, "config")) {
		if err := p.read(first, scope{dir: userDir}); err != nil {
			return nil, err
		}
	}
	switch file {
	case "none", os.DevNull:
		return p.Config, nil
	case "":
		if err := p.readIfPresent(filepath.Join(userDir, "config"), scope{dir: userDir}); err != nil {
			return nil, err
		}
		return p.Config, p.readIfPresent(filepath.Join(local.SystemDir, "ssh_config"), scope{dir: local.SystemDir})
	}
	return p.Config, p.read(local.ExpandTilde(file), scope{dir: userDir})
}

type parser struct {
	*Config
	files         int
	ignoreUnknown []string
}

// A scope is where a file is read from.
type scope struct {
	dir   string // what a relative Include starts from
	guard *guard // the block that holds the Include
	depth int
}

func (p *parser) readIfPresent(path string, in scope) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && info.IsDir()) {
		return nil
	}
	return p.read(path, in)
}

func (p *parser) read(path string, in scope) error {
	if p.files++; p.files > maxFiles {
		return fmt.Errorf("more than %d files are included", maxFiles)
	}
	text, err := ReadFile(path)
	if err != nil {
		return err
	}
	return p.parse(path, text, in)
}

// ReadFile reads one of OpenSSH's files. Like ssh, it does not mind a comment that is not UTF-8.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := textfile.ReadAll(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if text, err := textfile.Decode(data); err == nil {
		return text, nil
	}
	return string(data), nil
}

func (p *parser) parse(path, text string, in scope) error {
	p.open(in.guard)
	number := 0
	for line := range strings.Lines(text) {
		number++
		at := fmt.Sprintf("%s:%d", path, number)
		if err := p.line(line, at, in); err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
	}
	return nil
}

func (p *parser) open(g *guard) {
	index := len(p.sections)
	p.sections = append(p.sections, section{guard: g})
	if g == nil || g.hosts == nil || slices.ContainsFunc(g.hosts, IsPattern) {
		p.general = append(p.general, index)
		return
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(g.hosts))) {
		p.byName[name] = append(p.byName[name], index)
	}
}

func (p *parser) line(line, at string, in scope) error {
	name, rest := cutKeyword(line)
	if name == "" || name[0] == '#' {
		return nil
	}
	d, err := parseDirective(name, rest)
	var unknown *unknownKeyword
	if errors.As(err, &unknown) && (unknown.hint == "" || MatchList(p.ignoreUnknown, strings.ToLower(name))) {
		return nil // it may belong to a newer OpenSSH, or to Apple's
	}
	if err != nil {
		return err
	}
	switch d.at = at; d.keyword {
	case "host":
		p.open(&guard{parent: in.guard, hosts: d.args, at: at})
	case "match":
		criteria, err := parseCriteria(d.args)
		if err != nil {
			return err
		}
		p.wantsFinalPass = p.wantsFinalPass || slices.ContainsFunc(criteria, func(c criterion) bool { return c.name == "final" })
		p.open(&guard{parent: in.guard, criteria: criteria})
	case "include":
		return p.include(d, in)
	case "ignoreunknown":
		p.ignoreUnknown = append(p.ignoreUnknown, strings.Split(strings.ToLower(d.args[0]), ",")...)
	default:
		if usedKeywords[d.keyword] != nil {
			p.add(d)
		}
	}
	return nil
}

func (p *parser) add(d directive) {
	current := &p.sections[len(p.sections)-1]
	current.directives = append(current.directives, d)
}

// cutKeyword splits at white space or at one '='.
func cutKeyword(line string) (keyword, rest string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		return line, ""
	}
	return line[:end], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
}

// splitArguments follows OpenSSH's argv_split.
func splitArguments(text string) ([]string, error) {
	var args []string
	for {
		if text = strings.TrimLeft(text, " \t"); text == "" || text[0] == '#' {
			return args, nil
		}
		var arg strings.Builder
		var quote byte
		for ; text != "" && (quote != 0 || (text[0] != ' ' && text[0] != '\t')); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.IndexByte(`'"\`, text[1]) >= 0 || (quote == 0 && text[1] == ' ')):
				text = text[1:]
				arg.WriteByte(text[0])
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				arg.WriteByte(c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		args = append(args, arg.String())
	}
}
