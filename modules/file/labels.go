package file

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// labelArgs are the flags of chattr, and the SELinux context.
type labelArgs struct {
	Attrs   *string      `salt:"attrs" help:"The flags of chattr, such as i. The file loses all others. It is made writable for a change of contents."`
	SELinux *modules.Map `salt:"selinux" help:"Some of seuser, serole, setype and serange. With setype, the policy gets a rule for the path."`
}

// settableFlags are those that chattr can both add and take away.
const settableFlags = "aAcCdDijPsStTu"

// contextParts are in the order of a context, with chcon's options.
var contextParts = []struct{ key, change, option string }{{"seuser", "user", "-u"}, {"serole", "role", "-r"}, {"setype", "type", "-t"}, {"serange", "range", "-l"}}

func (a labelArgs) check() error {
	if a.Attrs != nil && strings.Trim(*a.Attrs, settableFlags+"e") != "" {
		return fmt.Errorf("attrs may have only the letters %s", settableFlags)
	}
	for _, key := range a.SELinux.Keys() {
		if !slices.Contains([]string{"seuser", "serole", "setype", "serange"}, value.Str(key)) {
			return fmt.Errorf("selinux takes seuser, serole, setype and serange, not %s", value.Str(key))
		}
	}
	return nil
}

func onlySettable(flags string) string {
	return strings.Map(func(flag rune) rune {
		if strings.ContainsRune(flags, flag) {
			return flag
		}
		return -1
	}, settableFlags)
}

func flagsOf(ctx context.Context, c *modules.Call, path string) (string, error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "file.flags", Script: hostcmd.Need("lsattr", "e2fsprogs") + "lsattr -d " + hostfile.Word(path)})
	flags, _, _ := strings.Cut(text, " ")
	return strings.ReplaceAll(flags, "-", ""), err
}

func contextOf(ctx context.Context, c *modules.Call, path string) (string, error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "file.context", Script: "stat -L -c %C " + hostfile.Word(path)})
	return strings.TrimSpace(text), err
}

// relabelling is what a file lacks of its labels.
type relabelling struct {
	changes *modules.Map
	script  string
	flags   string // that it has
}

func (a labelArgs) compare(ctx context.Context, c *modules.Call, path string) (r relabelling, err error) {
	r.changes = value.NewMap()
	if a.SELinux.Len() > 0 {
		text, err := contextOf(ctx, c, path)
		if err != nil {
			return r, err
		}
		have, before, after, words := append(strings.SplitN(text, ":", 4), "", "", ""), value.NewMap(), value.NewMap(), []string{"chcon"}
		for i, part := range contextParts {
			if want, _ := a.SELinux.Get(part.key); want != nil && want != have[i] {
				before.Set(part.change, have[i])
				after.Set(part.change, want)
				words = append(words, part.option, value.Str(want))
			}
		}
		if after.Len() > 0 {
			r.changes.Set("selinux", modules.MapOf("Old", before, "New", after))
			r.script = shell.Join(append(words, path)...) + " || exit\n"
		}
	}
	if a.Attrs != nil {
		if r.flags, err = flagsOf(ctx, c, path); err != nil {
			return r, err
		}
		if onlySettable(r.flags) != onlySettable(*a.Attrs) {
			r.changes.Set("attrs", modules.MapOf("old", r.flags, "new", *a.Attrs))
		}
	}
	return r, nil
}

// chattring returns sh that adds or takes away flags.
func chattring(sign, flags, path string) string {
	if flags = onlySettable(flags); flags == "" {
		return ""
	}
	return "chattr " + sign + flags + " " + hostfile.Word(path) + " || exit\n"
}

// apply gives an existing file its labels, and returns what it lacked.
func (a labelArgs) apply(ctx context.Context, c *modules.Call, path string) (*modules.Map, error) {
	r, err := a.compare(ctx, c, path)
	if err != nil || r.changes.Len() == 0 {
		return nil, err
	}
	if kind, _ := a.SELinux.Get("setype"); kind != nil && r.changes.Has("selinux") {
		// Without a rule, the next relabelling would undo it.
		user, _ := a.SELinux.Get("seuser")
		level, _ := a.SELinux.Get("serange")
		rule := modules.MapOf("name", regexp.QuoteMeta(path), "sel_type", kind, "sel_user", user, "sel_level", level)
		if _, err := c.Run(ctx, "selinux.fcontext_add_policy", modules.Args{Named: rule}); err != nil {
			return nil, err
		}
	}
	if a.Attrs != nil {
		r.script = chattring("-", r.flags, path) + r.script + chattring("+", *a.Attrs, path)
	}
	return r.changes, run(ctx, c, "labels", r.script)
}

// withLabels adds attrs and selinux to file.managed.
func withLabels(contents warnings.Decide[managedArgs]) warnings.Decide[managedArgs] {
	return func(ctx context.Context, c *modules.Call, a managedArgs) (modules.Decision, error) {
		if a.Attrs == nil && a.SELinux.Len() == 0 {
			return contents(ctx, c, a)
		}
		decision, err := contents(ctx, c, a)
		if err != nil {
			return decision, err
		}
		path, err := absolute(ctx, c, a.Name)
		if err != nil {
			return decision, err
		}
		old, err := hostfile.Lookup(ctx, c, path)
		var r relabelling
		if err == nil && old.Exists() {
			r, err = a.compare(ctx, c, path)
		}
		if err != nil || (decision.Act == nil && r.changes.Len() == 0) {
			return decision, err
		}
		return modules.Decision{
			Outcome: decide.Outcome(joined(decision.Changes, r.changes), "The file %s is set to be changed", path),
			Keeps:   append(decision.Keeps, a.keeps(path, r, old.Exists())...),
			Act: func(ctx context.Context) (done modules.Outcome, err error) {
				if decision.Act != nil {
					if done, err = r.unlocked(ctx, c, path, decision.Act); err != nil {
						return done, err
					}
				}
				changes, err := a.apply(ctx, c, path)
				if err != nil {
					return done, err
				}
				if old.Exists() { // a flag that was only lifted for the write is no change
					changes = r.changes
				}
				done.Changes, done.Comment = joined(done.Changes, changes), "File "+path+" updated"
				return done, nil
			},
		}, nil
	}
}

// keeps returns what apply changes.
func (a labelArgs) keeps(path string, r relabelling, exists bool) []modules.Thing {
	things := undo.All(undo.Attributes, path)
	if a.Attrs != nil && (r.changes.Has("attrs") || (!exists && onlySettable(*a.Attrs) != "")) {
		things = append(things, modules.CannotUndo("the flags of "+path))
	}
	if kind, _ := a.SELinux.Get("setype"); kind != nil && (r.changes.Has("selinux") || !exists) {
		things = append(things, modules.CannotUndo("the SELinux policy's rule for "+path))
	}
	return things
}

// unlocked runs write without the flags that forbid it. If it fails, they are put back.
func (r relabelling) unlocked(ctx context.Context, c *modules.Call, path string, write func(context.Context) (modules.Outcome, error)) (modules.Outcome, error) {
	if !strings.ContainsAny(r.flags, "ia") {
		return write(ctx)
	}
	if err := run(ctx, c, "unlock", chattring("-", "ia", path)); err != nil {
		return modules.Outcome{}, err
	}
	done, err := write(ctx)
	if err != nil {
		err = errors.Join(err, run(ctx, c, "labels", chattring("+", r.flags, path)))
	}
	return done, err
}

func joined(a, b *modules.Map) *modules.Map {
	both := value.NewMap()
	value.Update(both, a)
	value.Update(both, b)
	return both
}

type chattrArgs struct {
	Files      []modules.Value `salt:",args" help:"The files."`
	Operator   string          `salt:"operator,required" help:"add or remove."`
	Attributes string          `salt:"attributes,required" help:"The flags, such as i."`
}

func (a chattrArgs) Validate() error {
	if (a.Operator != "add" && a.Operator != "remove") || a.Files == nil {
		return errors.New("file.chattr needs files, and the operator add or remove")
	}
	return labelArgs{Attrs: &a.Attributes}.check()
}

type restoreconArgs struct {
	pathArgs
	Recursive bool `salt:"recursive" help:"Also all below it."`
}

type setContextArgs struct {
	pathArgs
	User  string `salt:"user" help:"The SELinux user."`
	Role  string `salt:"role" help:"The role."`
	Type  string `salt:"type" help:"The type."`
	Range string `salt:"range" help:"The range."`
}

func registerLabels(r *modules.Registry) {
	function(r, "lsattr", "Returns a file's flags, as a list under its path.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		flags, err := flagsOf(ctx, c, a.Path)
		return modules.MapOf(a.Path, value.Strings(strings.Split(flags, ""))), err
	})
	function(r, "chattr", "Adds flags to files, or takes them away.", func(ctx context.Context, c *modules.Call, a chattrArgs) (modules.Value, error) {
		script := ""
		for _, name := range a.Files {
			script += chattring(map[string]string{"add": "+", "remove": "-"}[a.Operator], a.Attributes, value.Str(name))
		}
		return true, run(ctx, c, "labels", script)
	})
	function(r, "get_selinux_context", "Returns a file's SELinux context.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		return contextOf(ctx, c, a.Path)
	})
	function(r, "set_selinux_context", "Sets parts of a file's SELinux context until it is relabelled, and returns the whole.", func(ctx context.Context, c *modules.Call, a setContextArgs) (modules.Value, error) {
		wanted := modules.MapOf("seuser", value.OrNone(a.User), "serole", value.OrNone(a.Role), "setype", value.OrNone(a.Type), "serange", value.OrNone(a.Range))
		r, err := labelArgs{SELinux: wanted}.compare(ctx, c, hostfile.Operand(a.Path))
		if err == nil && r.script != "" {
			err = run(ctx, c, "labels", r.script, undo.Attributes(a.Path))
		}
		if err != nil {
			return nil, err
		}
		return contextOf(ctx, c, a.Path)
	})
	function(r, "restorecon", "Gives a file the SELinux policy's context.", func(ctx context.Context, c *modules.Call, a restoreconArgs) (modules.Value, error) {
		command, thing := "restorecon -F ", undo.OwnAttributes
		if a.Recursive {
			command, thing = command+"-R ", undo.AllAttributes
		}
		return true, c.Do(ctx, modules.Action{Name: "restorecon", Script: command + hostfile.Word(a.Path), Keeps: undo.All(thing, a.Path)})
	})
}
