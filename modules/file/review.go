package file

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// reviewArgs say what is made of a change. Salt 3008 added them.
type reviewArgs struct {
	NewFileDiff      bool     `salt:"new_file_diff" help:"Show the contents of a new file as a diff."`
	IgnoreOrdering   bool     `salt:"ignore_ordering" help:"Lines that only move are written and reported, but fire no watch, listen or onchanges."`
	IgnoreWhitespace bool     `salt:"ignore_whitespace" help:"The same for empty lines, and for white space around a line or repeated in it. It implies ignore_ordering."`
	IgnoreComments   []string `salt:"ignore_comment_characters" help:"The same for what follows one of these texts on a line. It implies ignore_ordering."`
}

func (a reviewArgs) ignoresSome() bool {
	return a.IgnoreOrdering || a.IgnoreWhitespace || a.IgnoreComments != nil
}

// decide is the file's decision, as the arguments amend it.
func (a reviewArgs) decide(ctx context.Context, f wholeFile) (modules.Decision, error) {
	contents := f.contents
	if contents == nil || (!a.NewFileDiff && !a.ignoresSome()) {
		return f.decide(ctx)
	}
	var wanted *source.Source
	f.contents = func(ctx context.Context) (_ *source.Source, err error) {
		wanted, err = contents(ctx)
		return wanted, err
	}
	decision, err := f.decide(ctx)
	if err != nil || decision.Act == nil || wanted == nil {
		return decision, err
	}
	amend, err := a.amendment(ctx, f, wanted, decision.Changes)
	if amend == nil || err != nil {
		if errors.Is(err, hostfile.ErrTooLarge) {
			err = nil
		}
		return decision, err
	}
	amend(&decision.Outcome)
	act := decision.Act
	decision.Act = func(ctx context.Context) (modules.Outcome, error) {
		outcome, err := act(ctx)
		if err == nil {
			amend(&outcome)
		}
		return outcome, err
	}
	return decision, nil
}

// amendment returns nil if the outcome stays as it is.
func (a reviewArgs) amendment(ctx context.Context, f wholeFile, wanted *source.Source, changes *modules.Map) (func(*modules.Outcome), error) {
	showsNew := changes.Has("newfile") && a.NewFileDiff && f.ShowChanges
	if onlyText := changes.Has("diff") && changes.Len() == 1 && f.FollowSymlinks; !showsNew && (!onlyText || !a.ignoresSome()) {
		return nil, nil
	}
	data, err := wanted.Read(ctx, f.c)
	if err != nil || !hostfile.IsText(string(data)) {
		return nil, err
	}
	if showsNew {
		return func(o *modules.Outcome) { o.Changes.Set("diff", hostfile.Diff("", string(data))) }, nil
	}
	before, err := hostfile.ReadText(ctx, f.c, f.path)
	if err != nil || !slices.Equal(a.essence(before), a.essence(string(data))) {
		return nil, err
	}
	return func(o *modules.Outcome) { o.Extra = value.MapOf("skip_req", true) }, nil
}

// essence returns the lines that count, sorted.
func (a reviewArgs) essence(text string) (lines []string) {
	for whole := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		line := whole
		for _, start := range a.IgnoreComments {
			if before, _, found := strings.Cut(line, start); found && start != "" {
				line = strings.TrimRight(before, " \t")
			}
		}
		isComment := line == "" && whole != ""
		if a.IgnoreWhitespace {
			line = strings.Join(strings.Fields(line), " ")
		}
		if line != "" || (!isComment && !a.IgnoreWhitespace) {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}
