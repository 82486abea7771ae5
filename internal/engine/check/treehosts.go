package check

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/staterun"
	"github.com/sshplan/sshplan/internal/value"
)

var digits = regexp.MustCompile(`\d+`)

// variedSample prefers hosts whose names differ in more than their numbers, as those have other roles.
func variedSample(hosts []string) []string {
	var firsts, others []string
	seen := map[string]bool{}
	for _, host := range hosts {
		if kind := digits.ReplaceAllString(host, ""); seen[kind] {
			others = append(others, host)
		} else {
			seen[kind], firsts = true, append(firsts, host)
		}
	}
	return slices.Concat(firsts, others)[:min(len(hosts), preflightSample)]
}

// checkPillar renders that of a sample of the hosts, and picks one host of each kind for the state files.
// If it renders for none, the check goes on without it, as it would be the one fault of every file.
func (t *treeChecker) checkPillar(ctx context.Context) {
	sample, kinds := variedSample(t.hosts(ctx)), map[string]bool{}
	for _, host := range sample {
		t.reset()
		var pillar *value.Map
		n := t.job.Node(host)
		_, faults := t.compile(ctx, n, value.Origin{}, func(ctx context.Context, s *session.Session) (*staterun.Run, error) {
			f := call.Unrecorded(s)
			rendered, err := f.Compiler(f.Host.Scope(), t.options(""), true).Facts().Pillar(ctx)
			pillar = cmp.Or(rendered, pillar)
			return nil, err
		})
		for _, fault := range faults {
			t.add(brokenPillar, messageOf(fault), fault.At)
		}
		for _, fault := range t.unsure {
			t.add(unchecked, doubtOf(fault), fault.At)
		}
		if len(faults) > 0 || pillar == nil {
			continue
		}
		t.only = append(t.only, host)
		if kind := value.Repr(value.NewList(pillar.Keys()...)) + value.Repr(n.Grains); !kinds[kind] {
			kinds[kind], t.tree.Hosts = true, append(t.tree.Hosts, host)
		}
	}
	if t.only == nil {
		t.only, t.tree.Hosts, t.tree.WithoutPillar = sample, sample[:1], true
		t.job.Tree.DropPillar()
	}
}
