package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/manifest"
)

// listBreak separates tar's two lists. No name can hold it.
const listBreak = "\x00"

// open returns sh that sets up the tools for the archive, which it brings to the host.
func (e *extraction) open(ctx context.Context) (string, error) {
	if e.Format == "zip" && e.archive.InRoots() && e.asTar == nil {
		if err := e.convert(ctx, tools{tar: true, gzip: true}); err != nil {
			return "", err
		}
	}
	archive, err := cmp.Or(e.asTar, e.archive).OnHost(ctx, e.c)
	return toolsScript.With(shell.Vars{"a": hostfile.Operand(archive), "no_tool": strconv.Itoa(noToolStatus)}), err
}

func (e *extraction) usesUnzip() bool { return e.Format == "zip" && e.asTar == nil }

// list returns the archive's members.
func (e *extraction) list(ctx context.Context) (manifest.Members, error) {
	all, err := e.listOnHost(ctx)
	if lacking, lacks := errors.AsType[*noToolError](err); lacks {
		if err = e.convert(ctx, lacking.has); err != nil {
			return nil, err
		}
		if lacking.has.tar {
			all, err = e.listOnHost(ctx)
		} else {
			all = membersOf(e.entries)
		}
	}
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s holds no files", e.archive.Name)
	}
	return all, err
}

// noToolStatus is that of a script whose host cannot read the archive. It has printed the tools that the host has.
const noToolStatus = 93

type noToolError struct{ has tools }

func (*noToolError) Error() string { return "the host lacks a tool that the archive needs" }

func (e *extraction) listOnHost(ctx context.Context) (manifest.Members, error) {
	script, err := e.open(ctx)
	if err != nil {
		return nil, err
	}
	parse := parseTar
	if e.usesUnzip() {
		script, parse = script+`need_unzip; unpack -l "$a"`, parseZip
	} else {
		script += shell.Args(e.Options.Filters()...) + listTarScript.String()
	}
	out, err := e.c.Host.Act(ctx, modules.Action{Name: "list", Script: script, Repeatable: true, Harmless: true})
	switch {
	case err != nil:
		return nil, err
	case out.Status == noToolStatus:
		has := strings.Fields(out.Stdout[strings.LastIndexByte(out.Stdout, '\n')+1:])
		return nil, &noToolError{tools{tar: slices.Contains(has, "tar"), gzip: slices.Contains(has, "gzip")}}
	case out.Status != 0:
		return nil, fmt.Errorf("Failed to list %s: %w", e.archive.Name, modules.Output{Status: out.Status, Stderr: out.Stderr}.Err())
	case out.Truncated:
		return nil, fmt.Errorf("%s has too many members to list", e.archive.Name)
	case strings.Contains(out.Stderr, "emoving leading"):
		return nil, fmt.Errorf("The archive is refused: a member leads out of the directory (%s)", strings.TrimSpace(out.Stderr))
	}
	return parse(out.Stdout)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// parseTar takes the names from tar -t, and the types from tar -tv.
func parseTar(output string) (manifest.Members, error) {
	parts := strings.Split(output, listBreak)
	if len(parts) != 3 {
		return nil, errors.New("tar's list cannot be read")
	}
	names, details := lines(parts[0]), lines(parts[1])
	if len(names) != len(details) {
		return nil, errors.New("tar's list cannot be read: a link in the archive holds a line break")
	}
	all := make(manifest.Members, len(names))
	for i, name := range names {
		if parts[2] != "" {
			name = unescape(name)
		}
		all[i] = manifest.Member{Kind: manifest.File, Name: name}
		if kind := details[i][0]; kind == manifest.Dir || kind == manifest.Link {
			all[i].Kind = kind
		}
	}
	return all, nil
}

// unescape undoes the C escapes in which tar prints odd bytes.
func unescape(name string) string {
	var plain []byte
	for name != "" {
		if name[0] == '\\' {
			if b, _, rest, err := strconv.UnquoteChar(name, 0); err == nil {
				plain, name = append(plain, byte(b)), rest
				continue
			}
		}
		plain, name = append(plain, name[0]), name[1:]
	}
	return string(plain)
}

var zipLine = regexp.MustCompile(`(?m)^ *\d+ +[\d-]+ \d\d:\d\d   (.+)$`)

func parseZip(output string) (manifest.Members, error) {
	var all manifest.Members
	for _, match := range zipLine.FindAllStringSubmatch(output, -1) {
		m := manifest.Member{Kind: manifest.NotADir, Name: match[1]}
		if strings.HasSuffix(m.Name, "/") {
			m.Kind = manifest.Dir
		}
		all = append(all, m)
	}
	return all, nil
}
