package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerLine(r *modules.Registry) {
	const help = "Replaces, inserts or deletes one line of a file." + editedByCopy
	addState(r, modules.State[lineStateArgs]{Name: "file.line", Help: help, Decide: decideLine, Grouped: true})
	function(r, "line", help+" Returns the diff, or false.", func(ctx context.Context, c *modules.Call, a lineArgs) (modules.Value, error) {
		doc, err := openText(ctx, c, a.Name)
		if err != nil {
			if a.Quiet && isMissing(err) {
				err = nil
			}
			return false, err
		}
		revised, err := a.revise(doc)
		if err != nil || !revised.changed() {
			return false, err
		}
		if c.Test { // unlike most of Salt's functions, this one heeds a test run
			return revised.diff(), nil
		}
		return revised.commit(ctx, revised.diff())
	})
}

type lineArgs struct {
	Name        string        `salt:"name,required,alias=path" help:"The file's absolute path."`
	Content     *string       `salt:"content" help:"The line."`
	Match       string        `salt:"match" help:"Text or a regular expression that finds the line to replace or delete. By default, content."`
	Mode        string        `salt:"mode,required" help:"replace, delete, ensure (next to before or after), or insert."`
	Location    string        `salt:"location" help:"For insert: start or end. As in Salt, that inserts on every run."`
	Before      *string       `salt:"before" help:"Text or a regular expression that finds the one line before which this one goes."`
	After       *string       `salt:"after" help:"The same, for the line after which it goes."`
	ShowChanges bool          `salt:"show_changes" default:"true" help:"If false, the changes hold no diff."`
	Backup      modules.Value `salt:"backup" help:"If true, keep the old file with the date added to its name."`
	Quiet       bool          `salt:"quiet" help:"For the function: a missing file is no error."`
	Indent      bool          `salt:"indent" default:"true" help:"Indent the line as its neighbour is."`
}

func (a *lineArgs) Validate() error {
	a.Mode = strings.ToLower(a.Mode)
	placed := a.Before != nil || a.After != nil
	switch {
	case !slices.Contains([]string{"replace", "delete", "ensure", "insert"}, a.Mode):
		return fmt.Errorf("the mode of file.line is replace, delete, ensure or insert, not %s", a.Mode)
	case a.Content == nil && a.Mode != "delete":
		return errors.New("file.line needs content, unless its mode is delete")
	case a.Mode == "insert" && a.Location != "start" && a.Location != "end" && (a.Location != "" || !placed):
		return errors.New("to insert, file.line needs before, after, or a location of start or end")
	case a.Mode == "ensure" && !placed:
		return errors.New("to ensure, file.line needs before or after")
	}
	return nil
}

type lineStateArgs struct {
	lineArgs
	Create bool `salt:"create" help:"Make the file if it is missing."`
	ownerArgs
	FileMode hostfile.Mode `salt:"file_mode" help:"The file's permissions, in octal."`
}

func decideLine(ctx context.Context, c *modules.Call, a lineStateArgs) (modules.Decision, error) {
	doc, err := openText(ctx, c, a.Name)
	if err != nil && (!a.Create || !isMissing(err)) {
		return modules.Decision{}, err
	}
	if err := checkOwner(ctx, c, a.owner()); err != nil {
		return modules.Decision{}, err
	}
	revised, err := a.revise(doc)
	if err != nil {
		return modules.Decision{}, err
	}
	changes := value.NewMap()
	do := func(ctx context.Context) error {
		return doc.save(ctx, revised.text, revised.backup, hostfile.Change{User: a.User, Group: a.Group, Mode: a.FileMode})
	}
	switch lacks := (perms{a.owner(), a.FileMode}).lacking(doc.Entry); {
	case revised.changed():
		changes.Set("diff", revised.diff())
	case !doc.Exists():
		changes.Set("new", doc.path)
	case !lacks.none():
		do, doc.large = repair(c, doc.Entry, lacks), false // the text is not written
		lacks.report(changes)
	default:
		return revised.decision()
	}
	return doc.pending(revised.text, decide.Outcome(changes, "Changes would be made"), decide.Outcome(changes, "Changes were made"), do)
}

func (a *lineArgs) revise(doc document) (revision, error) {
	text, err := a.apply(doc.Text)
	revised := revision{document: doc, text: text, showChanges: a.ShowChanges}
	if value.Truth(a.Backup) {
		revised.backup = suffix(time.Now().Format(".2006-01-02-15-04-05"))
	}
	return revised, err
}

// lineEdit follows Salt's _set_line. Its lines keep their ends; after a final line end comes an empty one.
type lineEdit struct {
	*lineArgs
	lines   []string
	content string
}

func (a *lineArgs) apply(text string) (string, error) {
	edit := lineEdit{lineArgs: a}
	if text != "" {
		edit.lines = strings.SplitAfter(text, "\n")
	}
	if a.Content != nil {
		edit.content = *a.Content
	}
	var err error
	switch {
	case a.Mode == "replace" || a.Mode == "delete":
		err = edit.changeMatch()
	case a.Mode == "insert" && a.Location != "":
		edit.insertAtEdge()
	default:
		err = edit.place()
	}
	return edit.String(), err
}

// String ends each line but the last as its neighbour ends.
func (e *lineEdit) String() string {
	for i := 0; i < len(e.lines)-1; i++ {
		if !strings.HasSuffix(e.lines[i], "\n") {
			neighbour := i - 1
			if i == 0 {
				neighbour = 1
			}
			e.lines[i] = endedLike(e.lines[neighbour], e.lines[i])
		}
	}
	return strings.Join(e.lines, "")
}

func endedLike(model, line string) string {
	return strings.TrimRight(line, " \t\r\n") + lineEnd(model)
}

func lineEnd(line string) string {
	if strings.HasSuffix(line, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// indentedLike returns the content with the indentation of line i.
func (e *lineEdit) indentedLike(i int) string {
	if !e.Indent {
		return e.content
	}
	model := e.lines[i]
	return model[:len(model)-len(strings.TrimLeft(model, " \t"))] + strings.TrimLeft(e.content, " \t\r\n")
}

// holds reports whether line i is the content. Unlike Salt it knows the line after its own indenting, so a second run is quiet.
func (e *lineEdit) holds(i, model int) bool {
	if i < 0 || i >= len(e.lines) {
		return false
	}
	line := strings.TrimRight(e.lines[i], " \t\r\n")
	return line == strings.TrimRight(e.content, " \t\r\n") || line == strings.TrimRight(e.indentedLike(model), " \t\r\n")
}

// matching returns the numbers of the lines that hold a text, or that it matches as a pattern.
func (e *lineEdit) matching(pattern string) ([]int, error) {
	expression, invalid := pyre.Compile(pattern, pyre.DotAll)
	var numbers []int
	for i, line := range e.lines {
		found := strings.Contains(line, pattern)
		if !found && invalid == nil {
			var err error
			if found, err = finds(expression, line); err != nil {
				return nil, err
			}
		}
		if found && pattern != "" {
			numbers = append(numbers, i)
		}
	}
	if numbers == nil {
		return nil, invalid
	}
	return numbers, nil
}

func (e *lineEdit) changeMatch() error {
	pattern := e.Match
	if pattern == "" && e.Before == nil && e.After == nil {
		pattern = e.content
	}
	found, err := e.matching(pattern)
	switch {
	case found == nil:
	case e.Mode == "replace":
		e.lines[found[0]] = e.indentedLike(found[0])
	default:
		unwanted := e.lines[found[0]]
		e.lines = slices.DeleteFunc(e.lines, func(line string) bool { return line == unwanted && line != "" })
	}
	return err
}

func (e *lineEdit) insertAtEdge() {
	switch {
	case e.Location == "start" && e.lines == nil:
		e.lines = []string{e.content + "\n"}
	case e.Location == "start":
		e.lines = slices.Insert(e.lines, 0, endedLike(e.lines[0], e.content))
	case e.lines == nil:
		e.lines = []string{e.content}
	default:
		e.lines = append(e.lines, e.indentedLike(len(e.lines)-1))
	}
}

// anchor returns the one line that before or after finds, or -1.
func (e *lineEdit) anchor(name string, pattern *string) (int, error) {
	if pattern == nil {
		return -1, nil
	}
	found, err := e.matching(*pattern)
	switch {
	case len(found) > 1:
		return -1, fmt.Errorf("'%s' matches %d lines, and must match one", name, len(found))
	case found == nil:
		return -1, err
	}
	return found[0], nil
}

func (e *lineEdit) place() error {
	after, err := e.anchor("after", e.After)
	if err != nil {
		return err
	}
	before, err := e.anchor("before", e.Before)
	switch {
	case err != nil:
		return err
	case before >= 0 && after >= 0 && e.Mode == "ensure":
		return e.ensureBetween(after, before)
	case before >= 0 && e.Mode == "ensure":
		// Salt indents like the line above, which is the content itself once that is there.
		e.insertUnless(before-1, before, (before+len(e.lines)-1)%len(e.lines))
	case before >= 0:
		e.insertUnless(before-1, before, before)
	case after >= 0:
		e.insertUnless(after+1, after+1, after)
	default:
		return decide.NotReady(errors.New("Neither before nor after was found in the file"))
	}
	return nil
}

func (e *lineEdit) insertUnless(neighbour, at, model int) {
	if !e.holds(neighbour, model) {
		e.lines = slices.Insert(e.lines, at, e.indentedLike(model))
	}
}

func (e *lineEdit) ensureBetween(after, before int) error {
	switch before - after {
	case 1:
		e.lines = slices.Insert(e.lines, before, e.indentedLike(after))
	case 2:
		e.lines[after+1] = e.indentedLike(after)
	default:
		for i := after + 1; i < before; i++ {
			if e.holds(i, i) {
				return nil
			}
		}
		return errors.New("Found more than one line between the lines of 'after' and 'before'")
	}
	return nil
}
