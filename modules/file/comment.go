package file

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerComment(r *modules.Registry) {
	addState(r, modules.State[commentArgs]{
		Name: "file.comment", Help: "Comments out the lines of a file that start with a match." + editedByCopy, Decide: decideComment, Grouped: true,
	})
	addState(r, modules.State[uncommentArgs]{
		Name: "file.uncomment", Help: "Takes the comment sign from the lines of a file in which a match follows it." + editedByCopy, Decide: decideUncomment, Grouped: true,
	})
}

type uncommentArgs struct {
	Name  string `salt:"name,required" help:"The file's absolute path."`
	Regex string `salt:"regex,required" help:"A regular expression, in Python's syntax, for the line without its comment sign."`
	Char  string `salt:"char" default:"#" help:"The comment sign."`
	backupArgs
}

type commentArgs struct {
	uncommentArgs
	IgnoreMissing bool `salt:"ignore_missing" help:"It is no error if nothing matches."`
}

var leadingFlags = regexp.MustCompile(`^\(\?[aiLmsux]+\)`)

// after returns the pattern with prefix in the place of its leading "^".
func (a uncommentArgs) after(prefix string) string {
	flags := leadingFlags.FindString(a.Regex)
	return flags + prefix + "(?:" + strings.TrimLeft(a.Regex[len(flags):], "^") + ")"
}

// mapLines changes the lines that start with a match of pattern.
func mapLines(text, pattern string, change func(line string) string) (string, error) {
	expression, err := pyre.Compile(pattern, 0)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		match, err := expression.Match(strings.TrimRight(line, "\r\n"))
		if err != nil {
			return "", err
		}
		if match != nil {
			line = change(line)
		}
		out.WriteString(line)
	}
	return out.String(), nil
}

func decideComment(ctx context.Context, c *modules.Call, a commentArgs) (modules.Decision, error) {
	sign := pyre.Escape(a.Char)
	return a.decide(ctx, c, commenting{
		from: a.after(`(?!\s*` + sign + `)`), done: a.after(sign + `[ \t]*`), verb: "commented", ignoreMissing: a.IgnoreMissing,
		change: func(line string) string { return a.Char + line },
	})
}

func decideUncomment(ctx context.Context, c *modules.Call, a uncommentArgs) (modules.Decision, error) {
	return a.decide(ctx, c, commenting{
		from: a.after(pyre.Escape(a.Char) + `\s*`), done: a.after(`^[ \t]*`), verb: "uncommented",
		change: func(line string) string { return strings.TrimLeft(line, a.Char) },
	})
}

// commenting changes the lines that match from. If there are none, done must match somewhere.
type commenting struct {
	from, done, verb string
	change           func(line string) string
	ignoreMissing    bool
}

func (a uncommentArgs) decide(ctx context.Context, c *modules.Call, edit commenting) (modules.Decision, error) {
	doc, err := openText(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	text, err := mapLines(doc.Text, edit.from, edit.change)
	if err != nil {
		return modules.Decision{}, err
	}
	if revised := (revision{doc, text, a.suffix(), true}); revised.changed() {
		return doc.pending(text, decide.Outcome(modules.MapOf(doc.path, "updated"), "File %s is set to be updated", doc.path),
			decide.Outcome(modules.MapOf("diff", hostfile.Diff(doc.Text, text)), "The lines were %s", edit.verb), revised.write)
	}
	switch found, err := search(strings.ReplaceAll(text, "\r\n", "\n"), edit.done, multiline); {
	case err != nil:
		return modules.Decision{}, err
	case found:
		return decide.Settled("Pattern already %s", edit.verb)
	case edit.ignoreMissing:
		return decide.Settled("Pattern not found, and ignore_missing is set")
	}
	return modules.Decision{}, decide.NotReady(fmt.Errorf("%s: Pattern not found", a.Regex))
}
