package acl

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

var needACL = hostcmd.Need("getfacl", "acl")

// answer PATH OPTION... prints the ACLs of a path.
var listKind = &modules.ProbeKind{Name: "acl.list", Split: hostcmd.SplitEach, Script: hostcmd.Each(needACL + `answer() { p=$1; shift; getfacl -p -E "$@" "$p"; }` + "\n")}

func listProbe(path string, options ...string) modules.Probe {
	return modules.Probe{Kind: listKind, Subject: hostcmd.Subject(append([]string{hostfile.Operand(path)}, options...)...)}
}

// entryType says whom an entry is for, and whether it is a directory's default for new files.
type entryType struct {
	given, tag string
	isDefault  bool
}

func (t *entryType) DecodeArg(v modules.Value, _ modules.Origin) error {
	t.given = value.Str(v)
	tag := strings.TrimPrefix(strings.TrimPrefix(t.given, "default:"), "d:")
	for _, known := range []string{"user", "group", "mask", "other"} {
		if tag == known || tag == known[:1] {
			t.tag, t.isDefault = known, tag != t.given
			return nil
		}
	}
	return fmt.Errorf("expected user, group, mask or other, with or without default: before it, not '%s'", t.given)
}

// spec names an entry as getfacl and setfacl do.
func (t entryType) spec(name string) string {
	if t.isDefault {
		return "default:" + t.tag + ":" + name
	}
	return t.tag + ":" + name
}

// permissions are some of the letters r, w, x and X.
type permissions string

func (p *permissions) DecodeArg(v modules.Value, _ modules.Origin) error {
	text := value.Str(v)
	if len(text) == 1 && text >= "0" && text <= "7" {
		text = spell(int(text[0] - '0'))
	}
	if *p = permissions(text); strings.Trim(text, "rwxX-") != "" {
		return fmt.Errorf("expected some of r, w, x and X, or a digit, not '%s'", text)
	}
	return nil
}

func (p permissions) bits() (bits int) {
	for i, letter := range "xwr" {
		if strings.ContainsRune(string(p), letter) {
			bits |= 1 << i
		}
	}
	return bits
}

func spell(bits int) string {
	return []string{"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"}[bits]
}

// list is the ACL of one file.
type list struct {
	comments *modules.Map // file, owner, group and flags
	specs    []string     // in order
	bits     map[string]int
}

func (l list) comment(key string) string {
	text, _ := l.comments.Get(key)
	found, _ := text.(string)
	return found
}

// isExecutable reports whether anybody may run the file. X then stands for x.
func (l list) isExecutable() bool {
	return slices.ContainsFunc(l.specs, func(spec string) bool { return l.bits[spec]&1 != 0 })
}

var escape = regexp.MustCompile(`\\([0-3][0-7][0-7]|\\)`)

func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(code string) string {
		n, err := strconv.ParseUint(code[1:], 8, 8)
		if err != nil {
			return `\`
		}
		return string([]byte{byte(n)})
	})
}

func readLists(ctx context.Context, c *modules.Call, probe modules.Probe) ([]list, error) {
	text, err := hostcmd.Ask(ctx, c, probe)
	if err != nil {
		return nil, err
	}
	var lists []list
	for paragraph := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n\n") {
		l := list{comments: value.NewMap(), bits: map[string]int{}}
		for line := range strings.SplitSeq(paragraph, "\n") {
			if comment, isComment := strings.CutPrefix(line, "# "); isComment {
				key, text, _ := strings.Cut(comment, ": ")
				l.comments.Set(key, unescape(text))
			} else if at := strings.LastIndex(line, ":"); at > 0 {
				spec := unescape(line[:at])
				l.specs, l.bits[spec] = append(l.specs, spec), permissions(line[at+1:]).bits()
			}
		}
		lists = append(lists, l)
	}
	return lists, nil
}

// describe returns what Salt's acl.getfacl does for a file.
func (l list) describe() *modules.Map {
	described := modules.MapOf("comment", l.comments, "user", value.NewList(), "group", value.NewList())
	for i, flag := range []string{"suid", "sgid", "sticky"} {
		if flags := l.comment("flags"); len(flags) > i && flags[i] != '-' {
			described.Set(flag, true)
		}
	}
	for _, spec := range l.specs {
		rest, isDefault := strings.CutPrefix(spec, "default:")
		tag, name, _ := strings.Cut(rest, ":")
		name, bits := cmp.Or(name, l.comment(map[string]string{"user": "owner", "group": "group"}[tag])), l.bits[spec]
		rights := modules.MapOf("permissions", modules.MapOf("read", bits&4 != 0, "write", bits&2 != 0, "execute", bits&1 != 0), "octal", bits)
		addition := modules.MapOf(tag, value.NewList(modules.MapOf(name, rights)))
		if isDefault {
			addition = modules.MapOf("defaults", addition)
		}
		value.Merge(described, addition, true)
	}
	return described
}
