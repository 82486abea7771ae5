package http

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
)

// check is a request, and what its answer must be like.
type check struct {
	Name       string   `salt:"name,required" help:"An http or https URL."`
	Match      *string  `salt:"match" help:"Text that the body must hold."`
	MatchType  string   `salt:"match_type" default:"string" help:"string, or pcre for a regular expression."`
	Status     []string `salt:"status" help:"The wanted status, or a list of them."`
	StatusType string   `salt:"status_type" default:"string" help:"string, list, or pcre for a regular expression."`
	pause
	request
}

func (a *check) Validate() error {
	switch {
	case a.Match == nil && len(a.Status) == 0:
		return errors.New("Either match text (match) or a status code (status) is required.")
	case a.MatchType != "string" && a.MatchType != "pcre":
		return fmt.Errorf("match_type must be string or pcre, not %q", a.MatchType)
	case !slices.Contains([]string{"string", "list", "pcre"}, a.StatusType):
		return fmt.Errorf("status_type must be string, list or pcre, not %q", a.StatusType)
	case a.StatusType == "pcre" && len(a.Status) > 1:
		return errors.New("status_type pcre takes one pattern")
	}
	if _, _, err := a.judge(nil); err != nil {
		return err
	}
	return a.validate(a.Name)
}

type queryState struct {
	check
	WaitFor time.Duration `salt:"wait_for" help:"Seconds for which to repeat a request that ends in an error."`
}

type waitState struct {
	check
	WaitFor time.Duration `salt:"wait_for" default:"300" help:"Seconds after which to give up."`
}

func decideQuery(_ context.Context, c *modules.Call, a queryState) (modules.Decision, error) {
	return a.decide(c, a.WaitFor, answered), nil
}

func decideWait(_ context.Context, c *modules.Call, a waitState) (modules.Decision, error) {
	return a.decide(c, a.WaitFor, func(data *modules.Map) (bool, error) {
		_, met, err := a.judge(data)
		return met, err
	}), nil
}

// decide leaves the request to the action: a server may act on it, so neither a test run nor the look-ahead sends it.
func (a check) decide(c *modules.Call, waitFor time.Duration, good func(*modules.Map) (bool, error)) modules.Decision {
	return modules.Decision{
		Outcome: modules.Outcome{Comment: "The request would be sent. (TEST MODE)", Extra: modules.MapOf("data", value.NewMap())},
		Act: func(ctx context.Context) (modules.Outcome, error) {
			data, err := a.poll(ctx, c, a.Name, report{Status: true, Text: true}, waitLimits{waitFor, a.Interval}, good)
			if err != nil {
				return modules.Outcome{}, err
			}
			comment, met, err := a.judge(data)
			if err == nil && !met {
				err = modules.Failf("%s %s", comment, whatCame(data))
			}
			return modules.Outcome{Comment: comment, Extra: modules.MapOf("data", data)}, err
		},
	}
}

// whatCame tells of an answer that was not as wanted, as Salt's comment names only what was.
func whatCame(data *modules.Map) string {
	status, _ := data.Get("status")
	if fault, _ := data.Get("error"); status == 0 {
		return "There was no answer: " + value.Str(fault)
	}
	return "The answer had status " + value.Str(status) + "."
}

// judge says what an answer has and lacks, and whether it is as wanted.
func (a check) judge(data *modules.Map) (comment string, met bool, err error) {
	met = true
	field := func(name string) string {
		if content, found := data.Get(name); found {
			return value.Str(content)
		}
		return ""
	}
	note := func(subject string, found bool) {
		verdict := " was found."
		if !found {
			verdict, met = " was not found.", false
		}
		comment = strings.TrimSpace(comment + " " + subject + verdict)
	}
	var faults []error
	search := func(pattern, text string) bool {
		found, err := searches(pattern, text)
		faults = append(faults, err)
		return found
	}
	switch {
	case a.Match == nil:
	case a.MatchType == "pcre":
		note(`Match pattern "`+*a.Match+`"`, search(*a.Match, field("text")))
	default:
		note(`Match text "`+*a.Match+`"`, data.Has("text") && strings.Contains(field("text"), *a.Match))
	}
	switch status := field("status"); {
	case len(a.Status) == 0:
	case a.StatusType == "pcre":
		note(`Status pattern "`+a.Status[0]+`"`, search(a.Status[0], status))
	case slices.Contains(a.Status, status):
		note("Status "+status, true)
	case len(a.Status) == 1:
		note("Status "+a.Status[0], false)
	default:
		met = false
		comment = strings.TrimSpace(comment + " Statuses [" + strings.Join(a.Status, ", ") + "] were not found.")
	}
	return comment, met, errors.Join(faults...)
}

func searches(pattern, text string) (bool, error) {
	expression, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false, err
	}
	match, err := expression.Search(text)
	return match != nil, err
}
