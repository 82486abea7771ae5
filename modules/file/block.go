package file

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

func registerBlock(r *modules.Registry) {
	const help = "Keeps the text between two marker lines of a file." + editedByCopy
	addState(r, modules.State[blockStateArgs]{Name: "file.blockreplace", Help: help, Decide: decideBlock, Grouped: true})
	function(r, "blockreplace", help+" Returns the diff.", func(ctx context.Context, c *modules.Call, a blockFunctionArgs) (modules.Value, error) {
		a.AppendNewline = cmp.Or(a.AppendNewline, new(false))
		revised, err := a.revise(ctx, c)
		if err != nil || a.DryRun {
			return revised.diff(), err
		}
		return revised.commit(ctx, revised.diff())
	})
}

type blockArgs struct {
	Name              string `salt:"name,required,alias=path" help:"The file's absolute path."`
	MarkerStart       string `salt:"marker_start" default:"#-- start managed zone --" help:"Text in the line before the block."`
	MarkerEnd         string `salt:"marker_end" default:"#-- end managed zone --" help:"Text in the line after the block."`
	Content           string `salt:"content" help:"The block."`
	AppendIfNotFound  bool   `salt:"append_if_not_found" help:"Without markers, add them and the block at the end."`
	PrependIfNotFound bool   `salt:"prepend_if_not_found" help:"Without markers, add them and the block at the start."`
	backupArgs
	ShowChanges       bool   `salt:"show_changes" default:"true" help:"If false, the changes hold no diff."`
	AppendNewline     *bool  `salt:"append_newline" help:"Add a newline to the block. The state by default does so if it has none."`
	InsertBeforeMatch string `salt:"insert_before_match" help:"Without markers, add them and the block before the first line that this regular expression matches."`
	InsertAfterMatch  string `salt:"insert_after_match" help:"The same, after that line."`
}

func (a *blockArgs) Validate() error {
	if count(a.AppendIfNotFound, a.PrependIfNotFound, a.InsertBeforeMatch != "", a.InsertAfterMatch != "") > 1 {
		return errors.New("Only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match is permitted")
	}
	if a.MarkerStart == "" || a.MarkerEnd == "" {
		return errors.New("a marker is empty; quote one that starts with #")
	}
	return nil
}

type blockStateArgs struct {
	blockArgs
	textSourceArgs
}

func (a *blockStateArgs) Validate() error { return cmp.Or(a.blockArgs.Validate(), a.validate()) }

type blockFunctionArgs struct {
	blockArgs
	DryRun bool `salt:"dry_run" help:"Return the diff, and change nothing."`
}

func decideBlock(ctx context.Context, c *modules.Call, a blockStateArgs) (modules.Decision, error) {
	texts, err := a.texts(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	a.Content = withAccumulatedLines(c, a.Name, a.Content) + strings.Join(texts, "")
	revised, err := a.revise(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	return revised.decision()
}

func (a *blockArgs) revise(ctx context.Context, c *modules.Call) (revision, error) {
	doc, err := openText(ctx, c, a.Name)
	if err != nil {
		return revision{}, err
	}
	text, err := a.apply(doc.Text)
	return revision{doc, text, a.suffix(), a.ShowChanges}, err
}

func (a *blockArgs) apply(text string) (string, error) {
	lines, newline := slices.Collect(strings.Lines(text)), "\n"
	if lines != nil {
		newline = lineEnd(lines[0])
	}
	block := strings.ReplaceAll(a.Content, "\r\n", "\n")
	if *cmp.Or(a.AppendNewline, new(!strings.HasSuffix(block, "\n"))) {
		block += "\n"
	}
	block = strings.ReplaceAll(block, "\n", newline)

	var out strings.Builder
	inside, found := false, false
	for _, line := range lines {
		end := strings.Index(line, a.MarkerEnd)
		switch {
		case !inside:
			inside = strings.Contains(line, a.MarkerStart)
			out.WriteString(line)
		case end >= 0:
			inside, found = false, true
			out.WriteString(block + strings.TrimRight(line[end:], "\r\n") + newline)
		}
	}
	if inside {
		return "", errors.New("The block has no end: marker_end was not found after marker_start")
	}
	if found {
		return out.String(), nil
	}
	at, err := a.position(lines)
	head := strings.Join(lines[:at], "")
	if head != "" && !strings.HasSuffix(head, "\n") {
		head += newline
	}
	return head + a.MarkerStart + newline + block + strings.TrimRight(a.MarkerEnd, "\r\n") + newline + strings.Join(lines[at:], ""), err
}

// position returns the number of lines that go before a new block.
func (a *blockArgs) position(lines []string) (int, error) {
	switch pattern := a.InsertBeforeMatch + a.InsertAfterMatch; {
	case a.PrependIfNotFound:
		return 0, nil
	case a.AppendIfNotFound:
		return len(lines), nil
	case pattern != "":
		expression, err := pyre.Compile(pattern, 0)
		if err != nil {
			return 0, err
		}
		for i, line := range lines {
			if found, err := finds(expression, line); found || err != nil {
				return i + count(a.InsertAfterMatch != ""), err
			}
		}
	}
	return 0, decide.NotReady(errors.New("Cannot edit marked block. Markers were not found in file."))
}
