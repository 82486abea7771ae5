package pkg

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// refreshedInPart is a flag that is set beside [packager.Refreshed] if a repository could not be read.
const refreshedInPart = "pkg: a repository was down"

const refreshedMark = "\n@plan refreshed "

// indexes is what a refresh found.
type indexes struct {
	// fetched says of each index whether it was downloaded; nil means that it was current.
	fetched *value.Map
	// down holds the manager's words on each repository that could not be read.
	down []string
}

// failedIndexes reads a refresh that names only the repositories that failed. The pattern's groups are the complaint and the repository.
func failedIndexes(pattern *regexp.Regexp, output string) indexes {
	found := indexes{fetched: value.NewMap()}
	for _, match := range pattern.FindAllStringSubmatch(output, -1) {
		if !found.fetched.Has(match[2]) {
			found.fetched.Set(match[2], false)
			found.down = append(found.down, match[1])
		}
	}
	return found
}

func (i indexes) warnings() []string {
	if len(i.down) == 0 {
		return nil
	}
	return []string{"Some repositories could not be read, so their indexes may be stale: " + strings.Join(i.down, "; ")}
}

// refreshing is a refresh that is due. Its methods do nothing on nil.
type refreshing struct {
	options options
	// strict fails for a repository that is down. Whatever claims that packages
	// are up to date is strict, or a stale host would pass for a patched one.
	strict bool
}

// dueRefresh returns the refresh that is needed, or nil. As in Salt, one that is
// asked for is done once for each state, and the default one once for a run.
func (s *system) dueRefresh(o options, byDefault, strict bool) *refreshing {
	host := s.call.Host
	due := byDefault && (!host.Marked(packager.Refreshed) || (strict && host.Marked(refreshedInPart)))
	if o.Refresh != nil {
		due = *o.Refresh && !s.refreshed
	}
	if !due {
		return nil
	}
	return &refreshing{options: o, strict: strict}
}

// script refreshes, and exits if that fails.
func (r *refreshing) script(s *system) string {
	if r == nil {
		return ""
	}
	return shell.Function("plan_refresh", s.refresh(r.options, r.strict)) + refreshScript.With(shell.Vars{"plan_mark": refreshedMark})
}

// conclude reads the front of a job's output. If the refresh succeeded, it notes that and takes its part away.
func (r *refreshing) conclude(s *system, output *string) (indexes, error) {
	log, rest, ran := strings.Cut(*output, refreshedMark)
	// A resumed run may attach to a job that an earlier one sent without a refresh.
	if r == nil || !ran {
		return indexes{}, nil
	}
	status, rest, _ := strings.Cut(rest, "\n")
	found := s.parseRefresh(log)
	found.down = slices.Compact(found.down)
	switch {
	case len(found.down) > 0 && (r.strict || status != "0"):
		return indexes{}, fmt.Errorf("Error getting repos: %s", strings.Join(found.down, "; "))
	case status != "0":
		return indexes{}, fmt.Errorf("The package indexes could not be refreshed: %s", strings.TrimSpace(log))
	}
	*output, s.refreshed = rest, true
	s.call.Host.Mark(packager.Refreshed, true)
	s.call.Host.Mark(refreshedInPart, len(found.down) > 0)
	return found, nil
}

// run refreshes in a job of its own, which a test run may do too.
func (r *refreshing) run(ctx context.Context, s *system, then ...modules.Probe) (indexes, error) {
	if r == nil {
		return indexes{}, nil
	}
	action := modules.Action{Name: "refresh", Script: exports(r.options) + r.script(s), Harmless: true, Then: then}
	out, err := s.act(ctx, action, r.options.lockArgs)
	if err != nil {
		return indexes{}, err
	}
	found, err := r.conclude(s, &out.Stdout)
	if err != nil {
		// An earlier state may be about to add a repository or its key, or to take a dead one away.
		return indexes{}, decide.NotReady(err)
	}
	warn(s.call, found.warnings())
	return found, out.Err()
}
