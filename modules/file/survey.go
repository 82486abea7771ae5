package file

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

var clockProbe = modules.Probe{Name: "file.clock", Script: "date '+%s %z'"}

// survey is what lies below a directory, for the states that remove old files.
type survey struct {
	dir hostfile.Entry
	// children holds the entries of each directory, sorted.
	children map[string][]hostfile.Entry
	// now is the host's time, in its zone.
	now time.Time
}

// takeSurvey passes filter to find(1). Without the directory, the survey's dir is not one.
func takeSurvey(ctx context.Context, c *modules.Call, name, filter string) (l survey, err error) {
	if name, err = absolute(ctx, c, name); err != nil {
		return l, err
	}
	name = trimSlashes(name)
	info, err := look(ctx, c, name, hostfile.Tree(name, filter), clockProbe)
	if l.dir = info.Entry; err != nil || !info.IsDir() {
		return l, err
	}
	entries, err := hostfile.Walk(ctx, c, name, filter)
	if err != nil {
		return l, err
	}
	slices.SortFunc(entries, func(a, b hostfile.Entry) int { return strings.Compare(a.Path, b.Path) })
	l.children = map[string][]hostfile.Entry{}
	for _, entry := range entries {
		parent := hostfile.Parent(entry.Path)
		l.children[parent] = append(l.children[parent], entry)
	}
	clock, err := hostcmd.Ask(ctx, c, clockProbe)
	if err != nil {
		return l, err
	}
	var seconds, offset int64 // as in +0130
	_, err = fmt.Sscanf(clock, "%d %d", &seconds, &offset)
	l.now = time.Unix(seconds, 0).In(time.FixedZone("", int(offset/100*3600+offset%100*60)))
	return l, err
}

// daysSince counts the midnights between a time and now. It is negative for a later day.
func (l survey) daysSince(seconds int64) int {
	_, offset := l.now.Zone()
	day := func(seconds int64) int { return int(math.Floor(float64(seconds+int64(offset)) / (24 * 60 * 60))) }
	return day(l.now.Unix()) - day(seconds)
}

// removeAll is a job, because it may take long.
func removeAll(c *modules.Call, paths []string) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.Do(ctx, modules.Action{Name: "remove", Script: removal(paths...), Keeps: undo.All(undo.Tree, paths...)})
	}
}
