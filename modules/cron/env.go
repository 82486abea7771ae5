package cron

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type envArgs struct {
	Name string `salt:"name,required" help:"The variable, such as MAILTO."`
	ownerArgs
}

type envPresentArgs struct {
	envArgs
	Value string `salt:"value" help:"Its value, as it stands in the crontab."`
}

var validVariable = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func (a envPresentArgs) Validate() error {
	if !validVariable.MatchString(a.Name) {
		return fmt.Errorf("%.40q is not a variable's name", a.Name)
	}
	return decide.OneLine("the value", strings.TrimSpace(a.Value), "")
}

func (a envArgs) sets(e entry) bool { return e.kind == variable && e.name == strings.TrimSpace(a.Name) }

func (a envPresentArgs) edit() edit {
	wanted := cmp.Or(strings.TrimSpace(a.Value), `""`)
	return edit{a.User, func(t *table) effect {
		differs := func(e entry) bool { return a.sets(e) && e.value != wanted }
		if slices.ContainsFunc(t.entries, a.sets) && !slices.ContainsFunc(t.entries, differs) {
			return wasPresent
		}
		did := added
		if t.remove(a.sets) {
			did = updated
		}
		t.add(entry{kind: variable, lines: []string{a.Name + "=" + wanted}})
		return did
	}}
}

func envPresent(ctx context.Context, c *modules.Call, a envPresentArgs) (modules.Decision, error) {
	return a.edit().decide(ctx, c, "Cron env", a.Name)
}

func envAbsent(ctx context.Context, c *modules.Call, a envArgs) (modules.Decision, error) {
	return removal(a.User, a.sets).decide(ctx, c, "Cron env", a.Name)
}
