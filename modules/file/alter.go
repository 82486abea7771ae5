package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

type truncateArgs struct {
	pathArgs
	Length int `salt:"length,required" help:"The new size, in bytes."`
}

type commentLineArgs struct {
	pathArgs
	Regex string `salt:"regex,required" help:"A regular expression, in Python's syntax, for the line without its comment sign."`
	Char  string `salt:"char" default:"#" help:"The comment sign."`
	backupArgs
}

// registerAlterations adds further functions that change files.
func registerAlterations(r *modules.Registry) {
	function(r, "truncate", "Cuts a file to a size, or fills it up with zeros.", func(ctx context.Context, c *modules.Call, a truncateArgs) (modules.Value, error) {
		file, err := existing(ctx, c, a.Path, true)
		if err != nil || a.Length < 0 {
			return nil, cmp.Or(err, errors.New("length cannot be negative"))
		}
		return nil, run(ctx, c, "truncate", fmt.Sprintf("truncate -s %d %s", a.Length, hostfile.Word(file.Path)), undo.File(file.Path))
	})
	function(r, "lchown", "Sets the owner and group of a link itself.", func(ctx context.Context, c *modules.Call, a chownArgs) (modules.Value, error) {
		file, err := existing(ctx, c, a.Path, false)
		if lacks := (perms{Owner: a.owner()}).lacking(file); err == nil && !lacks.none() {
			err = repair(c, file, lacks)(ctx)
		}
		return nil, err
	})
	function(r, "makedirs_perms", "Makes a directory and its parents, with an owner and mode.", func(ctx context.Context, c *modules.Call, a mkdirArgs) (modules.Value, error) {
		a.Mode = cmp.Or(a.Mode, "0755")
		return nil, a.make(ctx, c, trimSlashes)
	})
	function(r, "comment", "Comments out the lines of a file that start with a match. Returns the diff, or False.", func(ctx context.Context, c *modules.Call, a commentLineArgs) (modules.Value, error) {
		return a.edit(ctx, c, `(?!\s*`+pyre.Escape(a.Char)+`)`, func(line string) string { return a.Char + line })
	})
	function(r, "uncomment", "Takes the comment sign from the lines in which a match follows it. Returns the diff, or False.", func(ctx context.Context, c *modules.Call, a commentLineArgs) (modules.Value, error) {
		return a.edit(ctx, c, pyre.Escape(a.Char)+`\s*`, func(line string) string { return strings.TrimLeft(line, a.Char) })
	})
}

// edit changes the lines in which a match follows prefix.
func (a commentLineArgs) edit(ctx context.Context, c *modules.Call, prefix string, change func(line string) string) (modules.Value, error) {
	doc, err := openText(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	text, err := mapLines(doc.Text, uncommentArgs{Regex: a.Regex}.after(prefix), change)
	if err != nil || text == doc.Text {
		return false, err
	}
	revised := revision{doc, text, a.suffix(), true}
	return revised.commit(ctx, revised.diff())
}
