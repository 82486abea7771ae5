package file

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerPresence(r *modules.Registry) {
	// Trees often switch one state between file.managed and file.absent, and leave the arguments.
	unused := []string{"user", "group", "mode", "source", "template", "context", "defaults", "makedirs", "force", "recurse", "target", "contents", "dir_mode", "file_mode"}
	addState(r, modules.State[nameArgs]{
		Name: "file.absent", Help: "Removes a file, a link, or a directory with all that it holds.", Ignores: unused, Decide: decideAbsent, Grouped: true,
	})
	addState(r, modules.State[nameArgs]{
		Name: "file.exists", Help: "Fails unless a path exists. It changes nothing.", Ignores: unused,
		Decide: expecting(true, "Path %s exists", "Specified path %s does not exist"),
	})
	addState(r, modules.State[nameArgs]{
		Name: "file.missing", Help: "Fails if a path exists. It changes nothing.",
		Decide: expecting(false, "Path %s is missing", "Specified path %s exists"),
	})
	addState(r, modules.State[touchStateArgs]{
		Name: "file.touch", Help: "Makes an empty file, or sets the times of one that exists. Without atime or mtime it changes them on every run.",
		Decide: decideTouch,
	})
}

type nameArgs struct {
	Name string `salt:"name,required" help:"The absolute path."`
}

func expecting(exists bool, success, failure string) func(context.Context, *modules.Call, nameArgs) (modules.Decision, error) {
	return func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
		info, err := inspect(ctx, c, a.Name)
		switch {
		case err != nil:
			return modules.Decision{}, err
		case info.Exists() != exists:
			return modules.Decision{}, decide.NotReady(fmt.Errorf(failure, a.Name))
		}
		return decide.Settled(success, a.Name)
	}
}

// removable refuses the root, however it is spelt.
func removable(name string) error {
	if path.Clean(name) == "/" {
		return errors.New(`Refusing to make "/" absent`)
	}
	return nil
}

func decideAbsent(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	name, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if err := removable(name); err != nil {
		return modules.Decision{}, err
	}
	old, err := hostfile.LookupLink(ctx, c, trimSlashes(name))
	if err != nil {
		return modules.Decision{}, err
	}
	if !old.Self.Exists() {
		return decide.Settled("File %s is not present", name)
	}
	changes := modules.MapOf("removed", name)
	predicted, done := decide.Outcome(changes, "File %s is set for removal", name), decide.Outcome(changes, "Removed file %s", name)
	if old.Self.IsDir() {
		predicted, done = decide.Outcome(changes, "Directory %s is set for removal", name), decide.Outcome(changes, "Removed directory %s", name)
	}
	return keeping(undo.Tree(old.Self.Path))(decide.Pending(predicted, done, func(ctx context.Context) error { return remove(ctx, c, old.Self) }))
}

// remove runs as a job for a directory, which may take long.
func remove(ctx context.Context, c *modules.Call, entry hostfile.Entry) error {
	return c.Do(ctx, modules.Action{
		Name: "remove", Script: removal(entry.Path), Repeatable: !entry.IsDir(), Effect: hostfile.Alters(entry.Path, entry), Keeps: undo.All(undo.Tree, entry.Path),
	})
}

type touchArgs struct {
	Name  string `salt:"name,required" help:"The file's absolute path."`
	ATime *int   `salt:"atime" help:"The time of last access, in seconds since 1970. By default, now."`
	MTime *int   `salt:"mtime" help:"The time of last change, in seconds since 1970. By default, now."`
}

type touchStateArgs struct {
	touchArgs
	MakeDirs bool `salt:"makedirs" help:"Make missing parent directories."`
}

func (a touchArgs) script(name string) string {
	touch := func(option string, seconds *int) string {
		if seconds != nil {
			option += " -t " + time.Unix(int64(*seconds), 0).UTC().Format("200601021504.05")
		}
		return "TZ=UTC0 touch " + option + " " + hostfile.Word(name) + " || exit\n"
	}
	touches := touch("", nil)
	if a.ATime != nil || a.MTime != nil {
		touches = touch("-a", a.ATime) + touch("-m", a.MTime)
	}
	return fmt.Sprintf("if [ -e %s ]; then\n%selse\n%[2]s%sfi\n", hostfile.Word(name), touches, hostfile.Relabel(name))
}

// holds reports whether times are given, and a file has them.
func (a touchArgs) holds(file hostfile.Entry) bool {
	return (a.ATime != nil || a.MTime != nil) && (a.ATime == nil || int64(*a.ATime) == file.ATime) && (a.MTime == nil || int64(*a.MTime) == file.MTime)
}

func decideTouch(ctx context.Context, c *modules.Call, a touchStateArgs) (modules.Decision, error) {
	name, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	old, err := hostfile.Lookup(ctx, c, name)
	if err != nil {
		return modules.Decision{}, err
	}
	touch := func(ctx context.Context) error {
		err := run(ctx, c, "touch", hostfile.Parents(name, a.MakeDirs, hostfile.Owner{}, "")+a.script(name), undo.Times(name))
		return ifNoParent(err, "Directory not present to touch file %s", name)
	}
	switch {
	case !old.Exists():
		changes := modules.MapOf("new", name)
		return decide.Pending(decide.Outcome(changes, "File %s is set to be created", name), decide.Outcome(changes, "Created empty file %s", name), touch)
	case a.holds(old.Entry):
		return decide.Settled("File %s exists and has the correct times", name)
	}
	changes := modules.MapOf("touched", name)
	return decide.Pending(decide.Outcome(changes, "Times set to be updated on file %s", name), decide.Outcome(changes, "Updated times on %s", name), touch)
}
