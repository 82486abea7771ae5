package pkg

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// Flags that qualify [packager.Refreshed].
const (
	refreshedInPart = "pkg: a repository was down"
	refreshedFrom   = "pkg: refreshed from " // and the sources' checksum
)

const (
	sumSources    = "cat /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/yum.repos.d/* /etc/zypp/repos.d/* 2>/dev/null | cksum"
	refreshedMark = "\n@plan refreshed "
)

// indexes is what a refresh found.
type indexes struct {
	// fetched says of each index whether it was downloaded; nil means that it was current.
	fetched *value.Map
	// down holds the manager's words on each repository that could not be read.
	down []string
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

// dueRefresh returns the refresh that is needed, or nil.
func (s *system) dueRefresh(ctx context.Context, o options, byDefault, strict bool) (*refreshing, error) {
	host, due := s.call.Host, &refreshing{options: o, strict: strict}
	switch {
	case o.Refresh == nil && !byDefault, o.Refresh != nil && !*o.Refresh:
		return nil, nil
	case !host.Marked(packager.Refreshed), strict && host.Marked(refreshedInPart):
		return due, nil
	case o.Refresh == nil:
		return nil, nil
	}
	// An explicit refresh often follows a state that wrote a sources file.
	sum, err := s.ask(ctx, "the repositories", modules.Probe{Script: sumSources})
	if err != nil || host.Marked(refreshedFrom+strings.TrimSpace(sum)) {
		return nil, err
	}
	return due, nil
}

// script refreshes, and exits if that fails.
func (r *refreshing) script(s *system) string {
	if r == nil {
		return ""
	}
	return "{\n" + s.refresh(r.options, r.strict) + "\n} 2>&1\nstatus=$?\n" +
		"printf '%s%s ' '" + refreshedMark + "' $status; " + sumSources + "\n[ $status = 0 ] || exit $status\n"
}

// conclude takes the refresh's part from the front of a job's output, and notes that it was done.
func (r *refreshing) conclude(s *system, output *string) (indexes, error) {
	log, rest, ran := strings.Cut(*output, refreshedMark)
	// A resumed run may attach to a job that an earlier one sent without a refresh.
	if r == nil || !ran {
		return indexes{}, nil
	}
	summary, rest, _ := strings.Cut(rest, "\n")
	status, sum, _ := strings.Cut(summary, " ")
	*output = rest
	found := s.parseRefresh(log)
	switch {
	case len(found.down) > 0 && (r.strict || status != "0"):
		return indexes{}, fmt.Errorf("Error getting repos: %s", strings.Join(found.down, "; "))
	case status != "0":
		return indexes{}, fmt.Errorf("The package indexes could not be refreshed: %s", strings.TrimSpace(log))
	}
	s.call.Host.Mark(packager.Refreshed, true)
	s.call.Host.Mark(refreshedInPart, len(found.down) > 0)
	s.call.Host.Mark(refreshedFrom+strings.TrimSpace(sum), true)
	return found, nil
}

// run refreshes in a job of its own, which a test run may do too.
func (r *refreshing) run(ctx context.Context, s *system, then ...modules.Probe) (indexes, error) {
	if r == nil {
		return indexes{}, nil
	}
	action := modules.Action{Name: "refresh", Script: exports(r.options) + r.script(s), Harmless: true, Then: then}
	out, err := s.act(ctx, action, r.options.patience)
	if err != nil {
		return indexes{}, err
	}
	found, err := r.conclude(s, &out.Stdout)
	if err != nil {
		return indexes{}, err
	}
	for _, warning := range found.warnings() {
		s.call.Log(modules.Warning, warning)
	}
	return found, out.Err()
}

// freshen refreshes now, if that is due.
func (s *system) freshen(ctx context.Context, o options, byDefault, strict bool, then ...modules.Probe) error {
	due, err := s.dueRefresh(ctx, o, byDefault, strict)
	if err == nil {
		_, err = due.run(ctx, s, then...)
	}
	return err
}
