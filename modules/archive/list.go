package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// listBreak separates tar's two lists. No name can hold it.
const listBreak = "\x00"

// open returns sh that sets up the tools for the archive, which it brings to the host.
func (e *extraction) open(ctx context.Context) (string, error) {
	if e.Format == "zip" && e.archive.InRoots() && e.asTar == nil {
		var err error
		if e.asTar, err = zipAsTar(e.c.Files, e.archive.Name); err != nil {
			return "", fmt.Errorf("%s: %w", e.archive.Name, err)
		}
	}
	archive, err := cmp.Or(e.asTar, e.archive).OnHost(ctx, e.c)
	return toolsScript.With(shell.Vars{"a": hostfile.Operand(archive)}), err
}

func (e *extraction) usesUnzip() bool { return e.Format == "zip" && e.asTar == nil }

// list asks the host for the archive's members.
func (e *extraction) list(ctx context.Context) (members, error) {
	script, err := e.open(ctx)
	if err != nil {
		return nil, err
	}
	parse := parseTar
	if e.usesUnzip() {
		script, parse = script+`unpack -l "$a"`, parseZip
	} else {
		script += shell.Args(e.Options.filters()...) + listTarScript.String()
	}
	out, err := e.c.Host.Act(ctx, modules.Action{Name: "list", Script: script, Repeatable: true, Harmless: true})
	switch {
	case err != nil:
		return nil, err
	case out.Status != 0:
		return nil, fmt.Errorf("Failed to list %s: %w", e.archive.Name, modules.Output{Status: out.Status, Stderr: out.Stderr}.Err())
	case out.Truncated:
		return nil, fmt.Errorf("%s has too many members to list", e.archive.Name)
	case strings.Contains(out.Stderr, "emoving leading"):
		return nil, fmt.Errorf("The archive is refused: a member leads out of the directory (%s)", strings.TrimSpace(out.Stderr))
	}
	all, err := parse(out.Stdout)
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s holds no files", e.archive.Name)
	}
	return all, err
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// parseTar takes the names from tar -t, and the types from tar -tv.
func parseTar(output string) (members, error) {
	parts := strings.Split(output, listBreak)
	if len(parts) != 3 {
		return nil, errors.New("tar's list cannot be read")
	}
	names, details := lines(parts[0]), lines(parts[1])
	if len(names) != len(details) {
		return nil, errors.New("tar's list cannot be read: a link in the archive holds a line break")
	}
	all := make(members, len(names))
	for i, name := range names {
		if parts[2] != "" {
			name = unescape(name)
		}
		all[i] = member{typeFile, name}
		if kind := details[i][0]; kind == typeDir || kind == typeLink {
			all[i].kind = kind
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

func parseZip(output string) (members, error) {
	var all members
	for _, match := range zipLine.FindAllStringSubmatch(output, -1) {
		m := member{typeNotADir, match[1]}
		if strings.HasSuffix(m.name, "/") {
			m.kind = typeDir
		}
		all = append(all, m)
	}
	return all, nil
}
