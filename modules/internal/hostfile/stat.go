package hostfile

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// Kind is a type of file, in the words of Salt's file.stats.
type Kind string

// The kinds that modules tell apart. The only other is "socket".
const (
	Missing   Kind = ""
	Regular   Kind = "file"
	Directory Kind = "dir"
	Link      Kind = "link"
	pipe      Kind = "pipe"
	char      Kind = "char"
	block     Kind = "block"
)

var kindsByTypeBits = map[uint64]Kind{1: pipe, 2: char, 4: Directory, 6: block, 8: Regular, 10: Link, 12: "socket"}

// Entry is what stat(1) tells of a file.
type Entry struct {
	Path                string
	Kind                Kind
	Mode                Mode
	Size                int64
	UID, GID            int
	User, Group         string // the number, if it has no name
	Inode               uint64
	ATime, MTime, CTime int64
	target              string // of a link, if stat's quoting left no doubt
}

// Info describes a path. Its Entry is what the path leads to; Self is the path itself, which may be a link.
type Info struct {
	Entry
	Self Entry
}

// Exists is false for a dangling link, as Python's os.path.exists is.
func (e Entry) Exists() bool { return e.Kind != Missing }

// IsFile reports whether this is a regular file.
func (e Entry) IsFile() bool { return e.Kind == Regular }

// IsDir reports whether this is a directory.
func (e Entry) IsDir() bool { return e.Kind == Directory }

// IsStream reports whether this is a named pipe or a character device, which keeps no text.
func (e Entry) IsStream() bool { return e.Kind == pipe || e.Kind == char }

// IsLink reports whether the path itself is a symbolic link.
func (i Info) IsLink() bool { return i.Self.Kind == Link }

// OwnedBy reports whether user, a name or a number, owns the file.
func (e Entry) OwnedBy(user string) bool { return user == e.User || user == strconv.Itoa(e.UID) }

// InGroup reports whether group, a name or a number, is the file's group.
func (e Entry) InGroup(group string) bool { return group == e.Group || group == strconv.Itoa(e.GID) }

func (e Entry) owner() Owner { return OwnerByID(e.UID, e.GID) }

var statFormats = statFormatsScript.With(shell.Vars{"mark": mark})

var statKind = newKind("file.stat", func(paths []string) string {
	var script strings.Builder
	script.WriteString(statFormats + statScript.With(shell.Vars{"newline": "\n"}))
	for words := range Words(paths) {
		script.WriteString("both " + words + "\n")
	}
	return script.String()
}, splitStat)

const endOfName, endOfRecord = "\x00n", "\x00r"

// markAtEnd returns the mark that comes before the suffix at the end of a script's output.
// It is another than this process's if a resumed job reads an earlier one's answer.
func markAtEnd(stdout, suffix string) string {
	rest, found := strings.CutSuffix(stdout, suffix)
	if !found || len(rest) < len(mark) {
		return mark
	}
	return rest[len(rest)-len(mark):]
}

// unmarked replaces the marks in stat's output by fixed separators.
func unmarked(stdout, mark string) string {
	return strings.ReplaceAll(strings.ReplaceAll(stdout, mark+".\n", endOfRecord), mark+",", endOfName)
}

func splitStat(paths []string, merged modules.Output) []modules.Output {
	if merged.Status != 0 {
		return repeated(modules.Output{Status: merged.Status, Stderr: merged.Stderr}, len(paths))
	}
	// A path's first record is its own. A link's next one is of what it leads to.
	records, failures := map[string]string{}, map[string]string{}
	for record := range strings.SplitSeq(unmarked(merged.Stdout, markAtEnd(merged.Stdout, ".\n")), endOfRecord) {
		if failure, failed := strings.CutPrefix(record, "!"); failed {
			path, why, _ := strings.Cut(failure, endOfName)
			failures[path] = why
			continue
		}
		entry, err := parseEntry(record)
		if err != nil {
			continue
		}
		if first, seen := records[entry.Path]; !seen {
			records[entry.Path] = record
		} else if isLinkRecord(first) && entry.Kind != Link && !strings.Contains(first, endOfRecord) {
			records[entry.Path] = first + endOfRecord + record
		}
	}
	answers := make([]modules.Output, len(paths))
	for i, path := range paths {
		answers[i].Stdout = records[Operand(path)]
		if why, failed := failures[Operand(path)]; failed {
			answers[i].Status, answers[i].Stderr = 1, why
		}
	}
	return answers
}

func isLinkRecord(record string) bool { return record[0] == 'a' || record[0] == 'A' }

func parseEntry(record string) (Entry, error) {
	record, quoted, _ := strings.Cut(record, endOfName)
	fields := strings.SplitN(record, ":", 11)
	if len(fields) < 11 {
		return Entry{}, fmt.Errorf("cannot read stat's answer %q", record)
	}
	raw, err := strconv.ParseUint(fields[0], 16, 32)
	number := func(i int) int64 {
		n, numberErr := strconv.ParseInt(fields[i], 10, 64)
		err = errors.Join(err, numberErr)
		return n
	}
	name := func(i, id int) string {
		if fields[i] == "UNKNOWN" {
			return fields[id]
		}
		return fields[i]
	}
	inode, inodeErr := strconv.ParseUint(fields[4], 10, 64)
	entry := Entry{
		Path: fields[10], Kind: kindsByTypeBits[raw>>12], Mode: ModeOf(uint32(raw)), Size: number(1), Inode: inode,
		UID: int(number(2)), GID: int(number(3)), User: name(8, 2), Group: name(9, 3), ATime: number(5), MTime: number(6), CTime: number(7),
	}
	if entry.Kind == Link {
		entry.target = linkTarget(quoted, entry.Size)
	}
	return entry, errors.Join(err, inodeErr)
}

// linkTarget reads stat's %N, whose quoting varies. A link's size is the length of its target.
func linkTarget(quoted string, size int64) string {
	for _, quote := range []string{"", "'"} {
		text, closed := strings.CutSuffix(quoted, quote)
		start := int64(len(text)) - size
		if closed && start > 0 && strings.HasSuffix(text[:start], " -> "+quote) && !strings.ContainsAny(text[start:], `\'"`) {
			return text[start:]
		}
	}
	return ""
}

// Stat asks what is at a path.
func Stat(path string) modules.Probe { return modules.Probe{Kind: statKind, Subject: path} }

// ParseStat reads the answer to [Stat]. Prefer [Lookup], which asks again if the answer was cut.
func ParseStat(out modules.Output) (Info, error) {
	if out.Truncated {
		return Info{}, errors.New("stat's answer was cut")
	}
	if out.Stdout == "" {
		return Info{}, out.Err()
	}
	own, followed, leadsOn := strings.Cut(out.Stdout, endOfRecord)
	self, err := parseEntry(own)
	info := Info{Self: self}
	switch {
	case err != nil:
	case leadsOn:
		info.Entry, err = parseEntry(followed)
	case self.Kind != Link:
		info.Entry = self
	default: // a link that leads nowhere, or to what cannot be examined
		err = modules.Output{Status: out.Status, Stderr: out.Stderr}.Err()
	}
	return info, err
}

// Lookup tells what is at a path. One that cannot be examined, as for lack of rights, gives an error.
func Lookup(ctx context.Context, c *modules.Call, path string) (Info, error) {
	out, err := ask(ctx, c, Stat(path))
	if err != nil {
		return Info{}, err
	}
	return ParseStat(out)
}

// LookupLink is [Lookup] for a caller that does not care whether a link can be followed.
func LookupLink(ctx context.Context, c *modules.Call, path string) (Info, error) {
	info, err := Lookup(ctx, c, path)
	if info.IsLink() {
		err = nil
	}
	return info, err
}

// LinkTarget returns the text of a symbolic link.
func LinkTarget(ctx context.Context, c *modules.Call, link Entry) (string, error) {
	if link.target != "" {
		return link.target, nil
	}
	return lookLine(ctx, c, modules.Probe{Name: "file.link_target", Script: "readlink " + Word(link.Path)})
}

// RealPath resolves all links in a path. Its last part need not exist.
func RealPath(ctx context.Context, c *modules.Call, path string) (string, error) {
	return lookLine(ctx, c, modules.Probe{Name: "file.real_path", Script: fmt.Sprintf(`p=%s; readlink -f "$p" || { printf '%%s: cannot follow the link\n' "$p" >&2; exit 1; }`, Word(path))})
}
