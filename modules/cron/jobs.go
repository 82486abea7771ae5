package cron

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// jobArgs name a job in a state.
type jobArgs struct {
	Name string `salt:"name,required" help:"The command. cron takes an unescaped % in it for a line break."`
	ownerArgs
	// A Value, because None must turn the default off.
	Identifier modules.Value `salt:"identifier" default:"false" help:"Names the job, so that its command can change. With false it is the command; with None there is none."`
	Special    string        `salt:"special" help:"A schedule such as @daily or @reboot, instead of the five fields."`
}

func (a jobArgs) command() string { return strings.TrimSpace(a.Name) }

func (a jobArgs) identifier() string {
	switch a.Identifier {
	case nil:
		return ""
	case false, "false":
		return a.command()
	}
	return strings.TrimSpace(value.Str(a.Identifier))
}

func (a jobArgs) Validate() error {
	switch {
	case a.command() == "":
		return errors.New("a job needs a command")
	case a.Special != "" && !validSpecial.MatchString(a.Special):
		return fmt.Errorf("%.40q is not a special schedule, such as @daily", a.Special)
	}
	return errors.Join(decide.OneLine("the command", a.command(), ""), decide.OneLine("the identifier", a.identifier(), ""))
}

type noteArgs struct {
	Commented bool    `salt:"commented" help:"Keep the job in the crontab, but turned off."`
	Comment   *string `salt:"comment" help:"A comment above the job. If it is not given, an old one stays."`
}

type presentArgs struct {
	jobArgs
	scheduleArgs
	noteArgs
}

func (a presentArgs) Validate() error {
	if a.Comment == nil {
		return a.jobArgs.Validate()
	}
	if strings.Contains(*a.Comment, identifierTag) {
		return errors.New("a comment cannot hold " + identifierTag + ": use identifier")
	}
	return errors.Join(a.jobArgs.Validate(), decide.OneLine("the comment", strings.ReplaceAll(*a.Comment, "\n", " "), ""))
}

func (a presentArgs) edit() edit {
	return edit{a.User, func(t *table) effect {
		var old job
		at := t.find(a.command(), a.identifier())
		if at >= 0 {
			old = t.entries[at].job
		}
		wanted := job{schedule: a.Special, command: a.command(), comment: old.comment, identifier: a.identifier(), disabled: a.Commented}
		if a.Special == "" {
			wanted.schedule = a.over(old.schedule)
		}
		if a.Comment != nil {
			wanted.comment = plainComment(*a.Comment)
		}
		if wanted == old {
			return wasPresent
		}
		did := added
		if at >= 0 {
			t.entries, did = slices.Delete(t.entries, at, at+1), updated
		}
		t.add(wanted.entry())
		return did
	}}
}

func present(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	return a.edit().decide(ctx, c, "Cron", a.command())
}

type absentArgs struct{ jobArgs }

func (a absentArgs) edit() edit {
	return removal(a.User, func(e entry) bool {
		return e.is(a.command(), a.identifier()) && (a.Special == "" || a.Special == e.schedule)
	})
}

func removal(user string, matches func(entry) bool) edit {
	return edit{user, func(t *table) effect {
		if t.remove(matches) {
			return removed
		}
		return wasAbsent
	}}
}

func absent(ctx context.Context, c *modules.Call, a absentArgs) (modules.Decision, error) {
	return a.edit().decide(ctx, c, "Cron", a.command())
}
