package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerTidied(r *modules.Registry) {
	addState(r, modules.State[tidiedArgs]{Name: "file.tidied", Help: "Removes the files below a directory that match by name, and by age or size.", Decide: decideTidied})
	addState(r, modules.State[prunedArgs]{Name: "file.pruned", Help: "Removes a directory if it is empty.", Decide: decidePruned})
	function(r, "rmdir", "Removes a directory if it is empty. Returns whether all went.", rmdirFunction)
}

// expressions are regular expressions that must match at the start.
type expressions []*pyre.Regexp

func (p *expressions) DecodeArg(v modules.Value, at modules.Origin) error {
	texts, err := signature.Strings(v, at)
	*p = expressions{}
	for _, text := range texts {
		expression, compileErr := pyre.Compile(text, 0)
		*p, err = append(*p, expression), cmp.Or(err, compileErr)
	}
	return err
}

func (p expressions) match(text string) (bool, error) {
	for _, expression := range p {
		if match, err := expression.Match(text); match != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

// byteSize is a number of bytes, which may have a unit: K or KiB for 1024, KB for 1000, and so on.
type byteSize int64

var sizeWithUnit = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?)\s*(?:([kmgtp])(i?b?)|b?)$`)

func (s *byteSize) DecodeArg(v modules.Value, _ modules.Origin) error {
	parts := sizeWithUnit.FindStringSubmatch(value.Str(v))
	if parts == nil {
		return fmt.Errorf("expected a size such as 4096 or 10M, not %s", value.Repr(v))
	}
	size, err := strconv.ParseFloat(parts[1], 64)
	if base := 1024.0; parts[2] != "" {
		if strings.EqualFold(parts[3], "b") {
			base = 1000
		}
		size *= math.Pow(base, float64(1+strings.Index("kmgtp", strings.ToLower(parts[2]))))
	}
	*s = byteSize(min(size, 1<<62))
	return err
}

type tidiedArgs struct {
	nameArgs
	Age           int         `salt:"age" help:"The least age, in days."`
	Matches       expressions `salt:"matches" help:"Regular expressions for the start of a name. By default, all names match."`
	RemoveDirs    bool        `salt:"rmdirs" help:"Remove directories that match, with all that they hold, unless some of that is excluded."`
	Size          byteSize    `salt:"size" help:"The least size, in bytes or such as 10M."`
	Exclude       expressions `salt:"exclude" help:"Regular expressions for names to keep."`
	FullPathMatch bool        `salt:"full_path_match" help:"Match whole paths, instead of names."`
	FollowLinks   bool        `salt:"followlinks" help:"Only false is supported."`
	Time          string      `salt:"time_comparison" default:"atime" help:"The time that gives the age: atime, mtime or ctime."`
	Operator      string      `salt:"age_size_logical_operator" default:"OR" help:"If both age and size are given: OR, or AND."`
	Only          string      `salt:"age_size_only" help:"age or size, to disregard the other."`
	RemoveLinks   bool        `salt:"rmlinks" default:"true" help:"Remove symbolic links that match."`
}

func (a *tidiedArgs) Validate() error {
	a.Time, a.Operator, a.Only = strings.ToLower(a.Time), strings.ToUpper(a.Operator), strings.ToLower(a.Only)
	switch {
	case a.FollowLinks:
		return errors.New("followlinks is not supported: nothing is removed through a link")
	case !slices.Contains([]string{"atime", "mtime", "ctime"}, a.Time):
		return errors.New("time_comparison must be atime, mtime or ctime")
	case a.Operator != "AND" && a.Operator != "OR":
		return errors.New("age_size_logical_operator must be AND or OR")
	case a.Only == "age":
		a.Size = 0
	case a.Only == "size":
		a.Age = 0
	case a.Only != "":
		return errors.New("age_size_only must be age or size")
	}
	return nil
}

// isDue applies age and size. In Salt, one that is not given is met by every file, so that under OR the other has no effect.
func (a tidiedArgs) isDue(l survey, entry hostfile.Entry) bool {
	if !entry.IsFile() {
		entry.Size = 0
	}
	seconds := map[string]int64{"atime": entry.ATime, "mtime": entry.MTime, "ctime": entry.CTime}[a.Time]
	isOld, isLarge := max(l.daysSince(seconds), 0) >= a.Age, entry.Size >= int64(a.Size)
	if a.Operator == "OR" && a.Age > 0 && a.Size > 0 {
		return isOld || isLarge
	}
	return isOld && isLarge
}

// collect adds what is to go below dir, the deepest first. It reports whether anything there is excluded.
func (a tidiedArgs) collect(l survey, dir string, doomed *[]string) (excludes bool, err error) {
	var files, dirs []string
	for _, entry := range l.children[dir] {
		name := path.Base(entry.Path)
		if a.FullPathMatch {
			name = entry.Path
		}
		holdsExcluded, err := a.collect(l, entry.Path, doomed)
		isExcluded, excludeErr := a.Exclude.match(name)
		matches, matchErr := a.Matches.match(name)
		switch err = cmp.Or(err, excludeErr, matchErr); {
		case err != nil:
			return false, err
		case isExcluded || holdsExcluded:
			excludes = true
		case (!matches && a.Matches != nil) || !a.isDue(l, entry):
		case entry.IsDir() && a.RemoveDirs:
			dirs = append(dirs, entry.Path)
		case !entry.IsDir() && (entry.Kind != hostfile.Link || a.RemoveLinks):
			files = append(files, entry.Path)
		}
	}
	*doomed = append(append(*doomed, files...), dirs...)
	return excludes, nil
}

func decideTidied(ctx context.Context, c *modules.Call, a tidiedArgs) (modules.Decision, error) {
	l, err := takeSurvey(ctx, c, a.Name, "")
	if err == nil && !l.dir.IsDir() {
		err = decide.NotReady(fmt.Errorf("%s does not exist or is not a directory.", a.Name))
	}
	var doomed []string
	if err == nil {
		_, err = a.collect(l, l.dir.Path, &doomed)
	}
	if err != nil || doomed == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "Nothing to remove from directory %s", a.Name)}, err
	}
	changes := modules.MapOf("removed", value.Strings(doomed))
	return decide.Pending(decide.Outcome(changes, "%s is set for tidy", a.Name),
		decide.Outcome(changes, "Removed %d files or directories from directory %s", len(doomed), a.Name), removeAll(c, doomed))
}

type pruneOptions struct {
	Recurse   bool `salt:"recurse" help:"First remove the empty directories below it."`
	OlderThan int  `salt:"older_than" help:"Remove only directories that have not changed for this many days."`
}

type prunedArgs struct {
	nameArgs
	pruneOptions
	IgnoreErrors bool `salt:"ignore_errors" help:"Recurse, and succeed though some directories are not empty."`
}

// pruning is the directories that can go, the deepest first, and those that are not empty.
type pruning struct{ empty, full []string }

// add reports whether a directory goes.
func (p *pruning) add(l survey, dir hostfile.Entry, o pruneOptions) bool {
	left := 0
	for _, entry := range l.children[dir.Path] {
		if !o.Recurse || !entry.IsDir() || !p.add(l, entry, o) {
			left++
		}
	}
	switch {
	case o.OlderThan > 0 && dir.MTime >= l.now.AddDate(0, 0, -o.OlderThan).Unix():
		return false
	case left > 0:
		p.full = append(p.full, dir.Path)
		return false
	}
	p.empty = append(p.empty, dir.Path)
	return true
}

func (o pruneOptions) plan(ctx context.Context, c *modules.Call, name string) (p pruning, isDir bool, err error) {
	filter := "-maxdepth 1"
	if o.Recurse {
		filter = ""
	}
	l, err := takeSurvey(ctx, c, name, filter)
	if err == nil && l.dir.IsDir() {
		p.add(l, l.dir, o)
	}
	return p, l.dir.IsDir(), err
}

func (p pruning) remove(ctx context.Context, c *modules.Call) error {
	var script strings.Builder
	for words := range hostfile.Words(p.empty) {
		script.WriteString("rmdir " + words + " || exit\n")
	}
	return c.Do(ctx, modules.Action{Name: "rmdir", Script: script.String(), Keeps: undo.All(undo.Tree, p.empty...)})
}

func decidePruned(ctx context.Context, c *modules.Call, a prunedArgs) (modules.Decision, error) {
	a.Recurse = a.Recurse || a.IgnoreErrors
	p, _, err := a.plan(ctx, c, a.Name)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case p.full != nil && !a.IgnoreErrors:
		return modules.Decision{}, decide.NotReady(fmt.Errorf("Failed to remove directory %s: %s is not empty", a.Name, p.full[0]))
	case p.empty == nil:
		return decide.Settled("There is no empty directory to remove at %s", a.Name)
	}
	done := decide.Outcome(modules.MapOf("deleted", a.Name), "Removed directory %s", a.Name)
	if a.Recurse {
		done = decide.Outcome(modules.MapOf("deleted", value.Strings(slices.Sorted(slices.Values(p.empty)))), "Recursively removed empty directories under %s", a.Name)
	}
	return decide.Pending(decide.Outcome(modules.MapOf("deleted", a.Name), "Empty directories at %s are set for removal", a.Name), done, func(ctx context.Context) error { return p.remove(ctx, c) })
}

type rmdirArgs struct {
	pathArgs
	pruneOptions
	Verbose bool `salt:"verbose" help:"Return the directories that went, and those that are not empty."`
}

func rmdirFunction(ctx context.Context, c *modules.Call, a rmdirArgs) (modules.Value, error) {
	p, isDir, err := a.plan(ctx, c, a.Path)
	if err != nil || !isDir {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a directory", a.Path))
	}
	if p.empty != nil {
		err = p.remove(ctx, c)
	}
	allWent := p.empty != nil && p.full == nil
	if !a.Verbose {
		return allWent, err
	}
	faults := value.NewList()
	for _, dir := range p.full {
		faults.Append(value.NewList(dir, "Directory not empty"))
	}
	return modules.MapOf("deleted", value.Strings(p.empty), "errors", faults, "result", allWent), err
}
