package hostfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
)

// pipeTimeout bounds a write to a named pipe, which waits for a reader.
const pipeTimeout = time.Minute

// Overwrite puts change.Data into the file itself, as Salt's edits do. So the file keeps its ACL,
// attributes, hard links, bind mounts and open handles, and its directory need not be writable.
// It may be a device or a file of the kernel. One that is missing is made as by [Replace].
//
// The write is a durable job, which starts once the contents are whole on the host.
// If it fails, the old contents are put back.
func Overwrite(ctx context.Context, c *modules.Call, old Info, change Change) error {
	if !old.Exists() || old.IsDir() {
		_, err := Replace(ctx, c, old, change)
		return err
	}
	w := writer{Change: change, old: old.Entry, self: old.Self}
	staged, err := stageLarge(ctx, c, change.Data)
	if err != nil {
		return err
	}
	return w.overwrite(ctx, c, staged)
}

// stageLarge returns the path of data in scratch space, or "" if it is small enough for a request.
func stageLarge(ctx context.Context, c *modules.Call, data []byte) (string, error) {
	if len(data) <= MaxInline {
		return "", nil
	}
	return c.Host.Stage(ctx, ContentOf(data), "")
}

// overwrite takes the contents from a staged file, which it removes; else from From or Data.
func (w writer) overwrite(ctx context.Context, c *modules.Call, staged string) error {
	action := inPlace(modules.Action{Name: "write"}, w.old, w.Path, staged)
	action.Then, action.Effect, action.Keeps = w.Then, w.effect(), w.keeps()
	action.Recovery = w.Path + " may be half written. If so, its old start is in a file .plan-old-* in $TMPDIR or /var/tmp."
	if from := cmp.Or(staged, w.From); from != "" {
		action.Script += fmt.Sprintf("size=$(($(wc -c <%[1]s))) && exec <%[1]s || exit\n", Word(from))
	} else {
		action.Script, action.Stdin = action.Script+fmt.Sprintf("size=%d\n", len(w.Data)), w.Data
	}
	action.Script += w.aroundOverwrite() + overwriteScript.With(shell.Vars{"spare_name": ".plan-old-" + rand.Text()[:12]})
	out, err := Act(ctx, c, action)
	if err == nil {
		w.warn(c, out.Stdout)
	}
	return err
}

// aroundOverwrite returns the functions that overwrite.sh calls.
func (w writer) aroundOverwrite() string {
	var definitions, before, after, undo string
	if w.Backup != "" {
		// A job of the first release may have made this very write, and its backup.
		sum := "unknown"
		if w.From == "" && w.Stage == nil {
			sum = SumData(SHA256, w.Data).Hex
		}
		definitions = w.defineBackUp() + Hasher(SHA256)
		before = fmt.Sprintf(`if [ ! -f "$f" ] || [ "$($hasher <"$f" | head -c 64)" = %s ]; then :`+"\n", sum) +
			`elif [ -d "$backup_dir" ] && { [ ! -w "$backup_dir" ] || ! is_stored; }; then echo ` + noBackup + "\n" +
			"else back_up || return; fi\n"
	}
	owner, mode := Owner{w.User, w.Group}, cmp.Or(w.Mode, w.old.Mode)
	if w.keepsOwner() {
		owner = Owner{}
	}
	if owner != (Owner{}) || mode != w.old.Mode {
		// Meanwhile, nobody may read who could not read both the old file and the new one.
		interim := mode.Bits() & w.old.Mode.Bits()
		if owner != (Owner{}) {
			interim &= 0o707
		}
		before += "chmod " + ModeOf(interim).Word() + ` "$f" || return` + "\n"
		undo = "chmod " + w.old.Mode.Word() + ` "$f"`
		after = "chmod " + mode.Word() + ` "$f"`
	} else if mode.Bits()&0o6000 != 0 { // a write by another than root clears the set-ID bits
		after = "chmod " + mode.Word() + ` "$f" 2>/dev/null || :`
	}
	if owner != (Owner{}) {
		before += "chown -- " + owner.Word() + ` "$f"`
		undo = "chown -- " + w.old.owner().Word() + ` "$f"; ` + undo
	}
	return definitions + shell.Function("before", before) + shell.Function("after", after) + shell.Function("undo", undo)
}

func inPlace(action modules.Action, old Entry, path, staged string) modules.Action {
	if staged != "" {
		staged = Operand(staged)
	}
	action.Keeps = []modules.Thing{undo.File(path)}
	action.Quiet, action.Script = true, inPlaceScript.With(shell.Vars{"f": Operand(path), "staged": staged})
	if old.Kind == pipe {
		action.Timeout = pipeTimeout
	}
	return action
}

// Addition is text for the end of a file.
type Addition struct {
	Path string
	Data []byte
	// Create makes a missing file, and MakeDirs its parents.
	Create, MakeDirs bool
	// Expected, if set, is the offset at which the text would start. If it is found there, it is not added again.
	Expected *int
	// Seen, if set, is the file as it was read. The addition can then share a request with other edits.
	Seen *File
}

func (add Addition) effect() *modules.Effect {
	if add.Seen == nil {
		return nil
	}
	effect, text := Alters(add.Path, add.Seen.Self), add.Seen.Text
	if len(text) < mergedText && !strings.HasSuffix(text, "\x00") { // which append.sh may take for the end of a line
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		leaving(effect, add.Path, add.Seen.Entry, append([]byte(text), add.Data...))
	}
	return effect
}

// Append adds text to a file, after a newline if its last line lacks one. It never writes elsewhere in
// the file, which may be append-only, or grow meanwhile. As [Overwrite], it adds all of the text or none.
// Of job, only the name is set.
func Append(ctx context.Context, c *modules.Call, job modules.Action, old Entry, add Addition) error {
	if old.Kind == block { // Linux ignores O_APPEND there
		return fmt.Errorf("%s is a block device, whose start an append would overwrite", add.Path)
	}
	staged, err := stageLarge(ctx, c, add.Data)
	if err != nil {
		return err
	}
	contents, expected := shell.Printf(add.Data)+" | cat", "" // unlike a shell, cat says why a write failed
	if staged != "" {
		contents = `cat "$staged"`
	}
	if add.Expected != nil {
		expected = strconv.Itoa(*add.Expected)
	}
	action := inPlace(job, old, add.Path, staged)
	action.Effect = add.effect()
	action.Recovery = "Look at the end of " + add.Path + ": it may have all of the text, a part, or none."
	action.Script += Parents(add.Path, add.MakeDirs, Owner{}, "") + selinuxScript.String() + Hasher(SHA256) + shell.Function("contents", contents) +
		appendScript.With(shell.Vars{
			"size": strconv.Itoa(len(add.Data)), "sum": SumData(SHA256, add.Data).Hex, "expected": expected, "create": shell.Flag(add.Create),
		})
	_, err = Act(ctx, c, action)
	return err
}
