package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// nodeTypes are by mknod's letters.
var nodeTypes = map[string]struct {
	kind  hostfile.Kind
	title string
}{"c": {"char", "Character device"}, "b": {"block", "Block device"}, "p": {"pipe", "Fifo pipe"}}

func registerMknod(r *modules.Registry) {
	const help = "Makes sure that a path is a device or a named pipe. It replaces nothing."
	addState(r, modules.State[mknodArgs]{Name: "file.mknod", Help: help, Decide: decideMknod})
	function(r, "mknod", help, func(ctx context.Context, c *modules.Call, a mknodArgs) (modules.Value, error) {
		decision, err := decideMknod(ctx, c, a)
		done, verdict := decision.Outcome, modules.Value(nil)
		if !c.Test || decision.Act == nil { // unlike most of Salt's functions, this one heeds a test run
			done, err = hostcmd.Perform(ctx, decision, err)
			verdict = true
		}
		return modules.MapOf("name", a.Name, "changes", cmp.Or(done.Changes, value.NewMap()), "comment", done.Comment, "result", verdict), err
	})
	for name, letter := range map[string]string{"is_chrdev": "c", "is_blkdev": "b", "is_fifo": "p"} {
		function(r, name, "Tells whether a path leads to a "+strings.ToLower(nodeTypes[letter].title)+".", func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			info, err := inspect(ctx, c, a.Name)
			return info.Kind == nodeTypes[letter].kind, err
		})
	}
	function(r, "get_devmm", "Returns a device's major and minor number, or (0, 0).", func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
		node, err := inodeOf(ctx, c, a.Name)
		return value.NewTuple(node.major, node.minor), err
	})
}

type mknodArgs struct {
	nameArgs
	Type  string `salt:"ntype,required" help:"c for a character device, b for a block device, or p for a named pipe."`
	Major int    `salt:"major" help:"A device's major number."`
	Minor int    `salt:"minor" help:"A device's minor number."`
	ownerArgs
	Mode hostfile.Mode `salt:"mode" default:"0600" help:"The permissions, in octal."`
}

func (a mknodArgs) Validate() error {
	if _, known := nodeTypes[a.Type]; !known || a.Major < 0 || a.Minor < 0 {
		return errors.New("ntype must be c, b or p, and a device's numbers cannot be negative")
	}
	return nil
}

func decideMknod(ctx context.Context, c *modules.Call, a mknodArgs) (modules.Decision, error) {
	name, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	old, err := look(ctx, c, name, append(hostfile.Accounts(a.owner()), inodeProbe(name))...)
	node, nodeErr := inodeOf(ctx, c, name)
	wanted, title := perms{a.owner(), a.Mode}, nodeTypes[a.Type].title
	switch err = cmp.Or(err, nodeErr, checkOwner(ctx, c, a.owner())); {
	case err != nil:
		return modules.Decision{}, err
	case !old.Self.Exists():
		words := []string{"mknod", "-m", "0", name, a.Type}
		if a.Type != "p" {
			words = append(words, strconv.Itoa(a.Major), strconv.Itoa(a.Minor))
		}
		script := shell.Join(words...) + " || exit\n" + newRepairs().add(hostfile.Entry{Path: name}, wanted).script() + hostfile.Relabel(name)
		created := fmt.Sprintf("%s %s created.", title, name)
		return decide.Pending(decide.Outcome(nil, "%s %s is set to be created", title, name), modules.Outcome{Changes: modules.MapOf("new", created), Comment: created},
			func(ctx context.Context) error {
				return c.Do(ctx, modules.Action{Name: "mknod", Script: script, Keeps: undo.All(undo.Tree, name)})
			})
	case old.Kind != nodeTypes[a.Type].kind:
		return modules.Decision{}, fmt.Errorf("%s exists and is not a %s. Refusing to continue", name, strings.ToLower(title))
	case a.Type != "p" && (node.major != a.Major || node.minor != a.Minor):
		return modules.Decision{}, fmt.Errorf("%s %s exists and has a different major/minor %d/%d. Refusing to continue", title, name, node.major, node.minor)
	}
	lacks := wanted.lacking(old.Entry)
	if lacks.none() {
		return decide.Settled("%s %s is in the correct state", title, name)
	}
	changes := lacks.report(value.NewMap())
	return decide.Pending(decide.Outcome(changes, "%s %s is set to be changed", title, name), decide.Outcome(changes, "%s %s updated", title, name), repair(c, old.Entry, lacks))
}
