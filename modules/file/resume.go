package file

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// A resumed job edits a small file again from its recorded text, and so comes to the same result.
// A large file's text is not on the record. The edit's result is, from just before the write.

// report is the result of an edit: a state's comment and diff, or a function's value.
type report struct {
	Comment string
	Value   modules.Value // text or a boolean
}

// note must be called before a document is written.
func (d document) note(text string, result report) error {
	if !d.large {
		return nil
	}
	encoded, err := json.Marshal(result)
	if err == nil {
		hostfile.NoteEdit(d.c, d.path, text, string(encoded))
	}
	return err
}

// begunEdit is the error for opening a large file that an earlier process of the job was about to write.
type begunEdit struct {
	hostfile.Edit
	report
}

func (*begunEdit) Error() string { return "an earlier process has begun this edit" }

func readLarge(ctx context.Context, c *modules.Call, file hostfile.Entry) (string, error) {
	edit, found := hostfile.BegunEdit(c, file.Path)
	if !found {
		return hostfile.ReadLarge(ctx, c, file)
	}
	begun := &begunEdit{Edit: edit}
	if err := json.Unmarshal([]byte(edit.Report), &begun.report); err != nil {
		return "", err
	}
	return "", begun
}

// resuming lets a state finish a [begunEdit].
func resuming[A any](decide warnings.Decide[A]) warnings.Decide[A] {
	return func(ctx context.Context, c *modules.Call, args A) (modules.Decision, error) {
		decision, err := decide(ctx, c, args)
		begun, isBegun := errors.AsType[*begunEdit](err)
		if !isBegun {
			return decision, err
		}
		done := modules.Outcome{Comment: begun.Comment, Changes: modules.MapOf("diff", begun.Value)}
		return modules.Decision{Outcome: done, Act: func(ctx context.Context) (modules.Outcome, error) {
			switch happened, err := begun.Finish(ctx, c); {
			case err != nil:
				return modules.Outcome{}, err
			case happened:
				return done, nil
			}
			anew, err := resuming(decide)(ctx, c, args)
			if err != nil || anew.Act == nil {
				return anew.Outcome, err
			}
			return anew.Do(ctx)
		}}, nil
	}
}

// callResuming lets a function finish a [begunEdit].
func callResuming(ctx context.Context, c *modules.Call, call func() (modules.Value, error)) (modules.Value, error) {
	for {
		result, err := call()
		begun, isBegun := errors.AsType[*begunEdit](err)
		if !isBegun {
			return result, err
		}
		if happened, err := begun.Finish(ctx, c); happened {
			return begun.Value, err
		}
	}
}
