package hostfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

// MaxInline is the size up to which contents travel inside the request that writes them.
const MaxInline = 256 << 10

// The statuses with which scripts say more than that they failed.
const (
	notWrittenStatus = 94
	inPlaceStatus    = 95 // the file cannot be replaced, and must be overwritten
	noParentStatus   = 97
)

// The words with which scripts ask for a warning.
const (
	attributesLost = "attributes-lost"
	noBackup       = "no-backup"
)

// Change describes a file to write. An owner or mode that is not set stays as it
// is; a new file then belongs to the login, and follows its umask.
type Change struct {
	Path string
	// The contents are those of From, a file on the host; else what Stage puts
	// in a new private file in the directory that it is given; else Data.
	Data  []byte
	Stage func(ctx context.Context, dir string) (path string, err error)
	From  string
	// WithACL says that Mode is From's, and so means the same only with From's ACL.
	WithACL bool

	User, Group string
	Mode        Mode
	// MakeDirs makes missing parents, with User, Group and DirMode.
	MakeDirs bool
	DirMode  Mode
	// ReplaceLink puts the file in the place of a link at Path, instead of following that.
	ReplaceLink bool
	// Backup is a path at which to keep a copy of the old file. Missing parents are made private.
	Backup string
	// Then is as in [modules.Action].
	Then []modules.Probe
}

// Written tells how a file differs from one that the login would simply have made.
type Written struct {
	OtherUser, OtherGroup bool
	// DefaultMode is the mode that the login's umask gives a new file.
	DefaultMode Mode
}

// Write replaces a file atomically: until all of the new one is there,
// with its owner and mode, the old one stays, and the new one is private.
// It gets the old one's ACL and extended attributes. A mount point is written as by [Overwrite],
// and so are most files on a host that cannot copy those; the others get a warning.
// Small contents take one round trip, if [Stat] of the path has been asked.
func Write(ctx context.Context, c *modules.Call, change Change) error {
	_, err := Put(ctx, c, change)
	return err
}

// Put is [Write] for a caller that reports on a new file's owner and mode.
func Put(ctx context.Context, c *modules.Call, change Change) (Written, error) {
	info, err := Lookup(ctx, c, change.Path)
	if err != nil {
		return Written{}, err
	}
	return Replace(ctx, c, info, change)
}

// Replace is [Put] for a caller that knows what is at the path.
func Replace(ctx context.Context, c *modules.Call, old Info, change Change) (Written, error) {
	w := writer{Change: change, old: old.Entry, self: old.Self}
	var err error
	switch {
	case strings.ContainsRune(change.Path, 0):
		err = fmt.Errorf("the path %q holds a NUL byte", change.Path)
	case old.IsLink() && change.ReplaceLink:
		w.old = Entry{}
	case old.Exists() && !old.IsFile():
		err = fmt.Errorf("%s exists and is not a regular file", change.Path)
	case old.IsLink():
		w.Path, err = RealPath(ctx, c, change.Path)
	}
	if err != nil {
		return Written{}, err
	}
	return w.write(ctx, c)
}

type writer struct {
	Change
	// old is the file that is replaced, and self what is at the path that was given, which may be a link.
	old, self Entry
}

func (w writer) keepsOwner() bool {
	return w.old.OwnedBy(cmp.Or(w.User, w.old.User)) && w.old.InGroup(cmp.Or(w.Group, w.old.Group))
}

func (w writer) keeps() []modules.Thing {
	file := undo.File(w.Path)
	if w.ReplaceLink && w.self.Kind == Link {
		file = undo.Tree(w.Path)
	}
	if w.Backup == "" || !w.old.Exists() {
		return []modules.Thing{file}
	}
	return []modules.Thing{undo.Tree(w.Backup), file}
}

func (w writer) write(ctx context.Context, c *modules.Call) (Written, error) {
	ctx, err := modules.Keep(ctx, w.keeps()...)
	if err != nil {
		return Written{}, err
	}
	action := modules.Action{Name: "write", Repeatable: true, Then: w.Then}
	if w.Stage == nil && len(w.Data) > MaxInline {
		w.Stage = func(ctx context.Context, dir string) (string, error) {
			return c.Host.Stage(ctx, ContentOf(w.Data), dir)
		}
	}
	var staged string
	switch {
	case w.From != "":
		action.Script = w.parents() + w.temporary() + regularOnly(w.From) + `(umask 077; set -C; cat "$p" >"$t") || exit` + "\n"
	case w.Stage != nil:
		if staged, err = w.stage(ctx, c); err != nil {
			return Written{}, err
		}
		action.Script = checkStagedScript.With(shell.Vars{"t": Operand(staged), "old_inode": strconv.FormatUint(w.old.Inode, 10)})
	default:
		action.Script = w.parents() + w.temporary() + w.fillInline()
	}
	action.Script = reportScript.With(shell.Vars{"f": Operand(w.Path)}) + action.Script + w.install()
	action.Effect = w.effect()
	out, err := Act(ctx, c, action)
	if out.Status == inPlaceStatus && w.old.Exists() {
		return Written{}, w.overwrite(ctx, c, staged)
	}
	if err != nil {
		return Written{}, err
	}
	w.warn(c, out.Stdout)
	return parseWritten(out.Stdout), nil
}

// warn passes on what a script could not do.
func (w writer) warn(c *modules.Call, stdout string) {
	for word := range strings.FieldsSeq(stdout) {
		switch word {
		case attributesLost:
			c.Log(modules.Warning, fmt.Sprintf("If %s had an ACL or extended attributes, they are lost: the host's cp could not copy them. That of coreutils can.", w.Path))
		case noBackup:
			c.Log(modules.Warning, fmt.Sprintf("No backup of %s was made, because its directory cannot be written. Set backup to false to go without.", w.Path))
		}
	}
}

// fillInline returns sh that writes Data to $t. Every shell prints text faithfully, or fails; other bytes are checked.
func (w writer) fillInline() string {
	contents := "contents() " + shell.Printf(w.Data) + "\n"
	if utf8.Valid(w.Data) && !bytes.ContainsAny(w.Data, "\x00\x01\x7f") {
		return contents + fillScript.With(shell.Vars{"sum": ""})
	}
	return contents + Hasher(SHA256) + fillScript.With(shell.Vars{"sum": SumData(SHA256, w.Data).Hex})
}

// Act runs an action, and makes an error of its failure: [ErrNoParent] if it came from [Parents].
func Act(ctx context.Context, c *modules.Call, action modules.Action) (modules.Output, error) {
	out, err := c.Host.Act(ctx, action)
	if err != nil {
		return out, err
	}
	if out.Status == noParentStatus {
		return out, ErrNoParent
	}
	if out.TimedOut {
		return out, fmt.Errorf("the write did not end within %v", action.Timeout)
	}
	return out, out.Err()
}

func (w writer) stage(ctx context.Context, c *modules.Call) (string, error) {
	if !w.old.Exists() {
		if _, err := Act(ctx, c, modules.Action{Name: "parents", Script: w.parents(), Repeatable: true}); err != nil {
			return "", err
		}
	}
	return w.Stage(ctx, Parent(w.Path))
}

func (w writer) parents() string {
	return Parents(w.Path, w.MakeDirs, Owner{w.User, w.Group}, w.DirMode)
}

// temporary returns sh that sets $t to an unused name beside the file, and removes that at the exit.
func (w writer) temporary() string {
	return Temporary("t", w.Path) + `trap '[ ! -e "$t" ] || rm -f "$t"' EXIT; trap 'exit 1' HUP INT PIPE TERM` + "\n"
}

// Temporary returns sh that sets a variable to an unused name beside a path. A script that is
// sent again gets another name, and removes what a crash or a kill left of the earlier try.
func Temporary(variable, beside string) string {
	family := Word(strings.TrimSuffix(Parent(beside), "/") + "/.plan-" + SumData(SHA256, []byte(beside)).Hex[:12] + "-")
	return fmt.Sprintf(`for %[1]s in %[2]s*; do if [ -h "$%[1]s" ] || [ -f "$%[1]s" ]; then rm -f "$%[1]s" 2>/dev/null; fi; done; %[1]s=%[2]s%[3]s.$$`+"\n",
		variable, family, rand.Text()[:12])
}

// install returns sh that gives $t its owner, mode and attributes, and renames it to $f.
func (w writer) install() string {
	owner, mode := Owner{w.User, w.Group}, "=rw"
	if w.old.Exists() {
		owner = Owner{cmp.Or(w.User, w.old.owner().User), cmp.Or(w.Group, w.old.owner().Group)}
	}
	if set := cmp.Or(w.Mode, w.old.Mode); set != "" {
		mode = set.Word()
	}
	if !w.old.Exists() && !w.WithACL {
		return selinuxScript.String() + createScript.With(shell.Vars{"owner": owner.Spec(), "mode": mode})
	}
	script := selinuxScript.String() + bareScript.String() + "c=\n"
	if w.old.Exists() && mode != w.old.Mode.Word() {
		script += Temporary("c", w.Path+".attributes")
	}
	script += attributesScript.With(shell.Vars{
		"owner": owner.Spec(), "mode": mode, "replacing": shell.Flag(w.old.Exists()), "in_place": strconv.Itoa(inPlaceStatus),
		"is_program": shell.Flag(w.old.Mode.Bits()&0o111 != 0), "may_have_mask": shell.Flag(w.Mode == "" && w.old.Mode.unmasked() != w.old.Mode),
	})
	if w.WithACL && w.Mode != w.Mode.unmasked() {
		script += fmt.Sprintf(`! has_acl %[1]s || { cp --attributes-only --preserve=mode %[1]s "$t" 2>/dev/null && chmod "$mode" "$t"; } || chmod %[2]s "$t" || exit`+"\n",
			Word(w.From), w.Mode.unmasked().Word())
	}
	if w.old.Exists() && w.Backup != "" {
		// A second run finds the new contents in place, and keeps the copy of the old ones.
		script += w.defineBackUp() + `cmp -s "$t" "$f" || back_up || exit` + "\n"
	}
	return script + renameScript.String()
}

func (w writer) defineBackUp() string {
	return Temporary("b", w.Backup) + bareScript.String() + backupScript.With(shell.Vars{
		"backup": Operand(w.Backup), "backup_dir": Operand(Parent(w.Backup)), "old_owner": w.old.owner().Spec(), "unmasked_mode": w.old.Mode.unmasked().Word(),
	})
}

func parseWritten(stdout string) Written {
	var written Written
	for word := range strings.FieldsSeq(stdout) {
		umask, err := ParseMode(word)
		switch {
		case word == "user":
			written.OtherUser = true
		case word == "group":
			written.OtherGroup = true
		case err == nil:
			written.DefaultMode = ModeOf(0o666 &^ umask.Bits())
		}
	}
	return written
}

// ContentOf describes data for [modules.Host.Stage].
func ContentOf(data []byte) modules.Content {
	return modules.Content{
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
		Size: int64(len(data)), SHA256: SumData(SHA256, data).Hex, Mode: 0o600,
	}
}
