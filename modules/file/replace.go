package file

import (
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func registerReplace(r *modules.Registry) {
	const help = "Replaces what a regular expression matches in a file." + editedInPlace
	addState(r, modules.State[replaceArgs]{
		Name: "file.replace", Help: help, Ignores: []string{"bufsize"}, Grouped: true,
		Decide: func(ctx context.Context, c *modules.Call, a replaceArgs) (modules.Decision, error) {
			revised, err := a.revise(ctx, c)
			if err != nil && (!a.IgnoreIfMissing || !isMissing(err)) {
				return modules.Decision{}, err
			}
			return revised.decision()
		},
	})
	function(r, "replace", help+" Returns the diff.", replaceFunction, "bufsize")
}

type replaceArgs struct {
	Name              string        `salt:"name,required,alias=path" help:"The file's absolute path."`
	Pattern           string        `salt:"pattern,required" help:"A regular expression, in Python's syntax."`
	Repl              modules.Value `salt:"repl,required" help:"What to put in its place. It may name groups, as \\1 or \\g<name>."`
	Count             int           `salt:"count" help:"How many matches to replace. 0 means all."`
	Flags             regexFlags    `salt:"flags" default:"MULTILINE" help:"Flags of Python's re module, by name or number. They replace the default."`
	AppendIfNotFound  bool          `salt:"append_if_not_found" help:"If nothing matches, add repl as the last line."`
	PrependIfNotFound bool          `salt:"prepend_if_not_found" help:"If nothing matches, add repl as the first line."`
	NotFoundContent   *string       `salt:"not_found_content" help:"The line to add then, in place of repl."`
	backupArgs
	ShowChanges      bool `salt:"show_changes" default:"true" help:"If false, the changes hold no diff."`
	IgnoreIfMissing  bool `salt:"ignore_if_missing" help:"A missing file is no error."`
	BackslashLiteral bool `salt:"backslash_literal" help:"Backslashes in repl stand for themselves."`
}

func (a *replaceArgs) Validate() error {
	if a.AppendIfNotFound && a.PrependIfNotFound {
		return errors.New("Only one of append_if_not_found and prepend_if_not_found is permitted")
	}
	_, err := compileBytes(a.Pattern, a.Flags)
	return err
}

func (a *replaceArgs) revise(ctx context.Context, c *modules.Call) (revision, error) {
	doc, err := openText(ctx, c, a.Name)
	if err != nil {
		return revision{}, err
	}
	doc.inPlace = true
	text, err := a.apply(doc.Text)
	return revision{doc, text, a.suffix(), a.ShowChanges}, err
}

func (a *replaceArgs) apply(text string) (string, error) {
	pattern, err := compileBytes(a.Pattern, a.Flags)
	if err != nil {
		return "", err
	}
	line := value.Str(a.Repl)
	template := line
	if a.BackslashLiteral {
		template = strings.ReplaceAll(template, `\`, `\\`)
	}
	replaced, n, err := pattern.replace(text, template, a.Count)
	if err != nil || n > 0 || (!a.AppendIfNotFound && !a.PrependIfNotFound) {
		return replaced, err
	}
	if a.NotFoundContent != nil {
		line = *a.NotFoundContent
	}
	if present, err := search(text, "^"+pyre.Escape(line)+"($|(?=\r\n))", a.Flags|multiline); present || err != nil {
		return text, err
	}
	if a.PrependIfNotFound {
		return line + "\n" + text, nil
	}
	return terminated(text) + line + "\n", nil
}

type replaceFunctionArgs struct {
	replaceArgs
	DryRun        bool `salt:"dry_run" help:"Return the diff, and change nothing."`
	SearchOnly    bool `salt:"search_only" help:"Return whether the pattern matches, and change nothing."`
	PreserveInode bool `salt:"preserve_inode" default:"true" help:"If false, the file is replaced atomically instead."`
}

func replaceFunction(ctx context.Context, c *modules.Call, a replaceFunctionArgs) (modules.Value, error) {
	revised, err := a.revise(ctx, c)
	switch {
	case a.IgnoreIfMissing && isMissing(err):
		return false, nil
	case err != nil:
		return nil, err
	case a.SearchOnly:
		return search(revised.Text, a.Pattern, a.Flags)
	case a.DryRun:
		return revised.diff(), nil
	}
	revised.inPlace = a.PreserveInode
	return revised.commit(ctx, revised.diff())
}
