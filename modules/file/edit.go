package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const (
	editedInPlace = " The file may have up to 256 MiB, and is written in place."
	editedByCopy  = " The file may have up to 256 MiB, and is replaced atomically."
)

// document is a file that is being edited.
type document struct {
	c    *modules.Call
	path string
	hostfile.File
	// large is set if the text is not on the job's record.
	large bool
	// inPlace is set where Salt writes into the file itself.
	inPlace bool
}

// missingFile is the error for a file to edit that does not exist.
type missingFile string

func (path missingFile) Error() string   { return string(path) + ": file not found" }
func (missingFile) Is(target error) bool { return target == fs.ErrNotExist }

// openAny reads a file, which may be missing.
func openAny(ctx context.Context, c *modules.Call, name string) (document, error) {
	path, err := absolute(ctx, c, name)
	if err != nil {
		return document{}, err
	}
	doc := document{c: c, path: path}
	doc.File, err = hostfile.Read(ctx, c, path)
	if doc.large = errors.Is(err, hostfile.ErrTooLarge); doc.large {
		doc.Text, err = readLarge(ctx, c, doc.Entry)
	}
	return doc, err
}

// openText reads a text file that must exist.
func openText(ctx context.Context, c *modules.Call, name string) (document, error) {
	doc, err := openAny(ctx, c, name)
	switch {
	case err != nil:
	case !doc.Exists():
		err = decide.NotReady(missingFile(doc.path))
	case !hostfile.IsText(doc.Text):
		err = fmt.Errorf("Cannot perform string replacements on a binary file: %s", doc.path)
	}
	return doc, err
}

func isMissing(err error) bool {
	_, missing := errors.AsType[missingFile](err)
	return missing
}

// save writes a new text. The copy that backup asks for lies beside the file that a link leads to.
func (d document) save(ctx context.Context, text string, backup suffix, change hostfile.Change) error {
	change.Path, change.Data = d.path, []byte(text)
	if backup != "" && d.Exists() {
		real := d.path
		if d.IsLink() {
			var err error
			if real, err = hostfile.RealPath(ctx, d.c, d.path); err != nil {
				return err
			}
		}
		change.Backup = real + string(backup)
	}
	if d.inPlace {
		return hostfile.Overwrite(ctx, d.c, d.Info, change)
	}
	_, err := hostfile.Replace(ctx, d.c, d.Info, change)
	return err
}

// pending is the decision to give the document a new text with write.
func (d document) pending(text string, predicted, done modules.Outcome, write func(context.Context) error) (modules.Decision, error) {
	return keeping(undo.File(d.path))(decide.Pending(predicted, done, func(ctx context.Context) error {
		diff, _ := done.Changes.Get("diff")
		if err := d.note(text, report{done.Comment, diff}); err != nil {
			return err
		}
		return write(ctx)
	}))
}

// revision is a new text for a document, as replace, line and blockreplace make it.
type revision struct {
	document
	text        string
	backup      suffix
	showChanges bool
}

func (r revision) changed() bool { return r.text != r.Text }

// diff is what Salt's functions return: the diff or, without show_changes, whether there is one.
func (r revision) diff() modules.Value {
	if r.showChanges {
		return hostfile.Diff(r.Text, r.text)
	}
	return r.changed()
}

func (r revision) write(ctx context.Context) error {
	return r.save(ctx, r.text, r.backup, hostfile.Change{})
}

// commit ends a function: it writes the text if that has changed, and returns result.
func (r revision) commit(ctx context.Context, result modules.Value) (modules.Value, error) {
	if !r.changed() {
		return result, nil
	}
	if err := r.note(r.text, report{Value: result}); err != nil {
		return nil, err
	}
	return result, r.write(ctx)
}

func (r revision) decision() (modules.Decision, error) {
	if !r.changed() {
		return decide.Settled("No changes needed to be made")
	}
	changes := modules.MapOf("diff", r.diff())
	return r.pending(r.text, decide.Outcome(changes, "Changes would be made"), decide.Outcome(changes, "Changes were made"), r.write)
}

// suffix is the ending for a copy of the old file, or "" for none.
type suffix string

type backupArgs struct {
	// A Value, because None must turn the default off.
	Backup modules.Value `salt:"backup" default:".bak" help:"The ending for a copy of the old file, or false for none."`
}

func (a backupArgs) suffix() suffix {
	switch a.Backup {
	case nil, false:
		return ""
	case true:
		return ".bak"
	}
	return suffix(value.Str(a.Backup))
}
