package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// wholeFile keeps all of a file's contents, for managed, serialize and recurse.
type wholeFile struct {
	c    *modules.Call
	path string
	writeArgs
	replace bool
	// contents is nil for a file that only has to exist.
	contents     func(context.Context) (*source.Source, error)
	fromSource   bool
	sourceProbes []modules.Probe
}

// probes returns all that decide asks if there is nothing to change.
func (f wholeFile) probes() []modules.Probe {
	probes := append(hostfile.Accounts(f.owner()), hostfile.Stat(f.path))
	if f.replace && f.contents != nil {
		probes = append(probes, hostfile.Hash(f.path))
	}
	return append(probes, f.sourceProbes...)
}

func (f wholeFile) decide(ctx context.Context) (modules.Decision, error) {
	old, err := look(ctx, f.c, f.path, f.probes()...)
	if err != nil {
		return modules.Decision{}, err
	}
	return f.decideFrom(ctx, old)
}

func (f wholeFile) decideFrom(ctx context.Context, old hostfile.Info) (modules.Decision, error) {
	if !f.Create && !old.IsFile() {
		return decide.Settled("File %s is not present and is not set for creation", f.path)
	}
	if err := checkOwner(ctx, f.c, f.owner()); err != nil {
		return modules.Decision{}, err
	}
	if old.IsDir() || strings.HasSuffix(f.path, "/") {
		return modules.Decision{}, fmt.Errorf("Specified target %s is a directory", f.path)
	}
	if old.Exists() && (!f.replace || f.contents == nil) {
		return f.keepContents(entryOf(old, f.FollowSymlinks))
	}
	wanted := literal(f.path, "")
	if f.contents != nil {
		var err error
		if wanted, err = f.contents(ctx); err != nil {
			return modules.Decision{}, err
		}
		if f.Mode.keep {
			f.Mode.Mode = wanted.Mode
		}
	}
	if !old.Exists() {
		return modules.Decision{Outcome: f.prediction(modules.MapOf("newfile", f.path)), Act: f.create(old, wanted), Keeps: f.keeps(old)}, previewNew(ctx, f.c, f.path, wanted, f.ShowChanges)
	}
	return f.update(ctx, old, wanted)
}

func (f wholeFile) keeps(old hostfile.Info) []modules.Thing {
	if old.IsLink() && !f.FollowSymlinks {
		return undo.All(undo.Tree, f.path)
	}
	return undo.All(undo.File, f.path)
}

func (f wholeFile) perms() perms { return perms{f.owner(), f.Mode.Mode} }

func (f wholeFile) prediction(changes *modules.Map) modules.Outcome {
	return decide.Outcome(changes, "The file %s is set to be changed", f.path)
}

func (f wholeFile) keepContents(old hostfile.Entry) (modules.Decision, error) {
	lacks := f.perms().lacking(old)
	if lacks.none() {
		return decide.Settled("File %s exists with proper permissions. No changes made.", f.path)
	}
	changes := lacks.report(value.NewMap())
	return keeping(attributesOf(old))(decide.Pending(f.prediction(changes), modules.Outcome{Changes: changes}, repair(f.c, old, lacks)))
}

func (f wholeFile) create(old hostfile.Info, wanted *source.Source) func(context.Context) (modules.Outcome, error) {
	return func(ctx context.Context) (modules.Outcome, error) {
		written, refusal, err := f.write(ctx, old, wanted)
		if err != nil {
			return refusal, err
		}
		done := decide.Outcome(modules.MapOf("diff", "New file"), "File %s updated", f.path)
		if f.contents == nil {
			done = decide.Outcome(modules.MapOf("new", "file "+f.path+" created"), "Empty file")
		}
		f.reportedForNewFile(written).report(done.Changes)
		return done, nil
	}
}

// reportedForNewFile returns the owner and mode that Salt reports as changes of a new file. Salt first
// makes the file with the login as its owner and mode 0600, and reports what it then has to change.
func (f wholeFile) reportedForNewFile(written hostfile.Written) perms {
	given := f.perms()
	if !written.OtherUser {
		given.User = ""
	}
	if !written.OtherGroup {
		given.Group = ""
	}
	if f.fromSource {
		given.mode = cmp.Or(given.mode, written.DefaultMode)
	}
	if given.mode == "0600" {
		given.mode = ""
	}
	return given
}

func (f wholeFile) update(ctx context.Context, old hostfile.Info, wanted *source.Source) (modules.Decision, error) {
	diff, err := f.difference(ctx, old, wanted)
	if err != nil {
		return modules.Decision{}, err
	}
	lacks, changes := f.perms().lacking(old.Entry), value.NewMap()
	if diff != "" {
		changes.Set("diff", diff)
	}
	done := decide.Outcome(lacks.report(changes), "File %s updated", f.path)
	switch {
	case changes.Len() == 0:
		return decide.Settled("File %s is in the correct state", f.path)
	case diff == "":
		return keeping(attributesOf(old.Entry))(decide.Pending(f.prediction(changes), done, repair(f.c, old.Entry, lacks)))
	}
	return modules.Decision{Outcome: f.prediction(changes), Keeps: f.keeps(old), Act: func(ctx context.Context) (modules.Outcome, error) {
		if _, refusal, err := f.write(ctx, old, wanted); err != nil {
			return refusal, err
		}
		return done, nil
	}}, nil
}

// difference describes how the contents would change. It is "" if they would not.
func (f wholeFile) difference(ctx context.Context, old hostfile.Info, wanted *source.Source) (string, error) {
	if old.IsLink() && !f.FollowSymlinks {
		return "Replace symbolic link with regular file", nil
	}
	if !old.IsFile() {
		return "", fmt.Errorf("%s exists and is not a regular file", f.path)
	}
	same, err := wanted.IsHeldBy(ctx, f.c, old.Entry)
	switch {
	case same || err != nil:
		return "", err
	case !f.ShowChanges:
		return "<show_changes=False>", nil
	}
	diff, err := describe(ctx, f.c, old.Entry, wanted)
	if errors.Is(err, hostfile.ErrTooLarge) {
		return "Replace text file, which is too large to compare", nil
	}
	return diff, err
}

func describe(ctx context.Context, c *modules.Call, old hostfile.Entry, wanted *source.Source) (string, error) {
	before, err := hostfile.Sample(ctx, c, old)
	if err != nil {
		return "", err
	}
	sample, err := wanted.Sample(ctx, c)
	switch wasText, isText := hostfile.IsText(before), hostfile.IsText(sample); {
	case err != nil:
		return "", err
	case !wasText && !isText:
		return "Replace binary file", nil
	case !wasText:
		return "Replace binary file with text file", nil
	case !isText:
		return "Replace text file with binary file", nil
	}
	after, err := wanted.Read(ctx, c)
	if err != nil {
		return "", err
	}
	before, err = hostfile.ReadText(ctx, c, old.Path)
	return hostfile.Diff(before, string(after)), err
}

// write returns the Outcome that goes with its error.
func (f wholeFile) write(ctx context.Context, old hostfile.Info, wanted *source.Source) (hostfile.Written, modules.Outcome, error) {
	if refusal, err := f.check(ctx, f.c, wanted, f.perms()); err != nil {
		return hostfile.Written{}, refusal, err
	}
	change := hostfile.Change{
		Path: f.path, User: f.User, Group: f.Group, Mode: f.Mode.Mode, ReplaceLink: !f.FollowSymlinks,
		MakeDirs: f.MakeDirs, DirMode: cmp.Or(f.DirMode, searchable(f.Mode.Mode)), Backup: f.Backup.pathFor(f.path),
	}
	if err := wanted.Fill(ctx, f.c, &change); err != nil {
		return hostfile.Written{}, modules.Outcome{}, err
	}
	written, err := hostfile.Replace(ctx, f.c, old, change)
	return written, modules.Outcome{}, err
}

// backupMode is the backup argument of a whole file. Salt keeps a copy for "minion" and "both" alone.
type backupMode bool

func (b *backupMode) DecodeArg(v modules.Value, _ modules.Origin) error {
	*b = v == "minion" || v == "both"
	return nil
}

// pathFor names the copy as Salt's backup_minion does.
func (b backupMode) pathFor(path string) string {
	if !b {
		return ""
	}
	now := time.Now()
	return fmt.Sprintf("/var/cache/salt/minion/file_backup%s_%s_%06d_%d", path, now.Format("Mon_Jan_02_15:04:05"), now.Nanosecond()/1000, now.Year())
}
