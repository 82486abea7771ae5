package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

func registerRetention(r *modules.Registry) {
	addState(r, modules.State[retentionArgs]{
		Name: "file.retention_schedule", Help: "Removes the backups in a directory that a schedule does not keep.", Decide: decideRetention,
	})
}

// periods gives, for each rule, a key that is the same for the times of one period.
var periods = map[string]func(time.Time) string{
	"most_recent":    func(t time.Time) string { return t.Format(time.RFC3339Nano) },
	"first_of_hour":  func(t time.Time) string { return t.Format("2006010215") },
	"first_of_day":   func(t time.Time) string { return t.Format("20060102") },
	"first_of_week":  func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) },
	"first_of_month": func(t time.Time) string { return t.Format("200601") },
	"first_of_year":  func(t time.Time) string { return t.Format("2006") },
}

// schedule says for how many periods each rule keeps a file.
type schedule map[string]int

func (s *schedule) DecodeArg(v modules.Value, _ modules.Origin) error {
	rules, err := signature.Map(v)
	if err == nil && rules.Len() == 0 {
		err = errors.New("an empty schedule would remove every file")
	}
	*s = schedule{}
	for rule, kept := range rules.All() {
		n, notNumber := signature.Int(kept)
		switch {
		case periods[value.Str(rule)] == nil:
			return fmt.Errorf("expected some of %s, not '%s'", strings.Join(slices.Sorted(maps.Keys(periods)), ", "), value.Str(rule))
		case kept == "all":
			n = math.MaxInt
		case notNumber != nil || n < 0:
			return fmt.Errorf("%s must be a number or all", value.Str(rule))
		case rule == "first_of_week":
			n++ // as in Salt
		}
		(*s)[value.Str(rule)] = n
	}
	return err
}

// keeps returns the times to keep, of those that are given in order.
func (s schedule) keeps(times []time.Time) map[int64]bool {
	kept := map[int64]bool{}
	for rule, n := range s {
		firsts := slices.CompactFunc(slices.Clone(times), func(a, b time.Time) bool { return periods[rule](a) == periods[rule](b) })
		for _, first := range firsts[max(len(firsts)-n, 0):] {
			kept[first.UnixMicro()] = true
		}
	}
	return kept
}

type retentionArgs struct {
	nameArgs
	Retain schedule   `salt:"retain,required" help:"How many to keep, or all, for some of most_recent, first_of_hour, first_of_day, first_of_week, first_of_month and first_of_year."`
	Format timeFormat `salt:"strptime_format" help:"How the names spell their times, such as db-%Y%m%d.tar. Other files stay. Without it, all files count, by their mtime."`
}

func decideRetention(ctx context.Context, c *modules.Call, a retentionArgs) (modules.Decision, error) {
	l, err := takeSurvey(ctx, c, a.Name, "-maxdepth 1")
	if err != nil || !l.dir.IsDir() {
		return modules.Decision{}, cmp.Or(err, decide.NotReady(fmt.Errorf("%s must be a directory", a.Name)))
	}
	times, ignored := map[string]time.Time{}, []string{".", ".."}
	for _, entry := range l.children[l.dir.Path] {
		name := path.Base(entry.Path)
		if a.Format.pattern == nil {
			times[name] = time.Unix(entry.MTime, 0).In(l.now.Location())
		} else if spelt, matches := a.Format.parse(name); matches {
			times[name] = spelt
		} else {
			ignored = append(ignored, name)
		}
	}
	kept := a.Retain.keeps(slices.SortedFunc(maps.Values(times), time.Time.Compare))
	retained, deleted := value.NewList(), value.NewList()
	var doomed []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(times))) {
		if kept[times[name].UnixMicro()] {
			retained.Append(name)
		} else {
			deleted.Append(name)
			doomed = append(doomed, l.dir.Path+"/"+name)
		}
	}
	if doomed == nil {
		return decide.Settled("0 backups were removed from %s.", a.Name)
	}
	slices.SortFunc(ignored, func(a, b string) int { return strings.Compare(b, a) })
	changes := modules.MapOf("retained", retained, "deleted", deleted, "ignored", value.Strings(ignored))
	return decide.Pending(decide.Outcome(changes, "%d backups would have been removed from %s.", len(doomed), a.Name),
		decide.Outcome(changes, "%d backups were removed from %s.", len(doomed), a.Name), removeAll(c, doomed))
}
