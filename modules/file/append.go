package file

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/splitlines"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerAppend(r *modules.Registry) {
	addState(r, modules.State[appendArgs]{
		Name: "file.append", Help: "Adds text at the end of a file, unless it is anywhere in it. A missing file is made." + editedInPlace,
		Ignores: []string{"user", "group", "mode"}, Decide: decideAppend, Grouped: true,
	})
	addState(r, modules.State[prependArgs]{
		Name: "file.prepend", Help: "Adds text at the start of a file, unless it is anywhere in it. A missing file is made." + editedInPlace,
		Decide: decidePrepend, Grouped: true,
	})
}

type additionArgs struct {
	Name     string        `salt:"name,required" help:"The file's absolute path."`
	Text     modules.Value `salt:"text" help:"The text, or a list of texts, each of which is looked for on its own."`
	MakeDirs bool          `salt:"makedirs" help:"Make missing parent directories."`
	textSourceArgs
}

func (a *additionArgs) Validate() error {
	if a.Text == nil && a.Source == "" && a.Sources == nil {
		return errors.New("there is nothing to add: give text, source or sources")
	}
	return a.validate()
}

type appendArgs struct {
	additionArgs
	IgnoreWhitespace bool `salt:"ignore_whitespace" default:"true" help:"Text that differs only in white space counts as present."`
}

type prependArgs struct {
	additionArgs
	Header bool `salt:"header" help:"The text counts as present only at the very start."`
}

// open returns the file, and the lines of each text that is not present in it. A stream counts as empty.
func (a *additionArgs) open(ctx context.Context, c *modules.Call, present func(text, chunk string) bool) (document, []string, error) {
	doc, err := openAny(ctx, c, a.Name)
	if err != nil && !doc.IsStream() {
		return doc, nil, err
	}
	chunks, err := a.texts(ctx, c)
	if chunks == nil {
		chunks = textsOf(a.Text)
	}
	var lines []string
	for _, chunk := range chunks {
		if !present(doc.Text, chunk) {
			lines = append(lines, splitlines.Split(chunk)...)
		}
	}
	return doc, lines, err
}

// hasLoosely looks for whole lines with any white space, as Salt's build_whitespace_split_regex does.
func hasLoosely(text, chunk string) bool {
	words := strings.FieldsFunc(widen(chunk), func(r rune) bool { return strings.ContainsRune(" \t\r\n\f", r) })
	text = widen(text)
	for i, word := range words {
		if !strings.Contains(text, word) { // far quicker than the pattern
			return false
		}
		words[i] = regexp.QuoteMeta(word)
	}
	pattern, err := regexp.Compile(`(?m)^\s*` + strings.Join(words, `\s*`) + `\s*$`)
	if err != nil { // too long for a pattern
		return strings.Contains(text, widen(chunk))
	}
	return pattern.MatchString(text)
}

// hasExactly looks for the text itself and, as Salt does, for what it matches as a pattern.
func hasExactly(text, chunk string) bool {
	matches, _ := search(text, chunk, multiline) // most texts were never meant as patterns
	return matches || strings.Contains(text, chunk)
}

func decideAppend(ctx context.Context, c *modules.Call, a appendArgs) (modules.Decision, error) {
	present := hasExactly
	if a.IgnoreWhitespace {
		present = hasLoosely
	}
	doc, lines, err := a.open(ctx, c, present)
	if err != nil {
		return modules.Decision{}, err
	}
	start, added := terminated(doc.Text), joinLines(lines)
	diff := func() string {
		if doc.large {
			return hostfile.Diff(doc.Text, start+added)
		}
		// Salt's append compares lines without their ends, and joins the diff with newlines.
		before := splitlines.Split(doc.Text)
		return strings.Join(hostfile.DiffLines(before, slices.Concat(before, lines)), "\n")
	}
	return a.decision(ctx, doc, start+added, len(lines), "Appended %d lines", diff, func(ctx context.Context) error {
		return hostfile.Append(ctx, c, modules.Action{Name: "write"}, doc.Entry, hostfile.Addition{
			Path: doc.path, Data: []byte(added), Create: true, MakeDirs: a.MakeDirs, Expected: new(len(start)), Seen: &doc.File,
		})
	})
}

func decidePrepend(ctx context.Context, c *modules.Call, a prependArgs) (modules.Decision, error) {
	doc, lines, err := a.open(ctx, c, func(text, chunk string) bool { return !a.Header && hasLoosely(text, chunk) })
	if err != nil {
		return modules.Decision{}, err
	}
	if a.Header && startsWith(doc.Text, lines) {
		lines = nil
	}
	doc.inPlace = true
	text := joinLines(lines) + doc.Text
	return a.decision(ctx, doc, text, len(lines), "Prepended %d lines", func() string { return hostfile.Diff(doc.Text, text) }, func(ctx context.Context) error {
		return doc.save(ctx, text, "", hostfile.Change{MakeDirs: a.MakeDirs})
	})
}

// startsWith reports whether a text's first lines are these, whatever their ends.
func startsWith(text string, lines []string) bool {
	const longestEnd = 3
	first := splitlines.Split(text[:min(len(text), len(joinLines(lines))+longestEnd*len(lines))])
	return slices.Equal(first[:min(len(first), len(lines))], lines)
}

func (a *additionArgs) decision(ctx context.Context, doc document, text string, added int, comment string, diff func() string, write func(context.Context) error) (modules.Decision, error) {
	if added == 0 && doc.Exists() {
		return decide.Settled("File %s is in correct state", doc.path)
	}
	changes := modules.MapOf("diff", "Replace binary file")
	if hostfile.IsText(doc.Text) {
		changes.Set("diff", diff())
	}
	predicted := decide.Outcome(changes, "File %s is set to be updated", doc.path)
	if !doc.Exists() {
		predicted = decide.Outcome(modules.MapOf("new", doc.path), "File %s is set to be created", doc.path)
		if err := previewNew(ctx, doc.c, doc.path, literal(doc.path, text), true); err != nil {
			return modules.Decision{}, err
		}
	}
	return doc.pending(text, predicted, decide.Outcome(changes, comment, added), func(ctx context.Context) error {
		return ifNoParent(write(ctx), "%s: file not found, nor its directory; set makedirs", doc.path)
	})
}
