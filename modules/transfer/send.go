package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Send returns a copy of the controller's files and folders to a path on hosts, by the
// rules of "cp -r". The stamp changes with the sources' names, sizes, modes and times.
func Send(sources []string, destination string, warn func(string)) (_ Copy, stamp string, err error) {
	s, scanner := &sending{destination: cmp.Or(destination, ".")}, newScanner(warn)
	for _, given := range sources {
		found, err := scanner.scan(given)
		if err != nil {
			return nil, "", err
		}
		if found.name != "." && slices.ContainsFunc(s.sources, func(other source) bool { return other.name == found.name }) {
			return nil, "", fmt.Errorf("two of the sources are named %s, and one would replace the other", found.name)
		}
		s.sources = append(s.sources, found)
	}
	s.bytes = scanner.bytes
	return s, scanner.sum(), nil
}

type sending struct {
	sources     []source
	destination string
	bytes       int64
}

// sender is one host's part in a sending.
type sender struct {
	Run
	login
	c     *modules.Call
	meter meter
}

func (s *sending) Run(ctx context.Context, r Run) (modules.Outcome, error) {
	to := &sender{Run: r, c: r.call()}
	to.meter.total.Store(s.bytes)
	defer to.meter.start(r.Host.Progress)()
	var changed tally
	places, err := s.places(ctx, to, &changed)
	for i := 0; i < len(places) && err == nil; i++ {
		err = to.send(ctx, s.sources[i], places[i], &changed)
	}
	if len(places) == 1 {
		return changed.outcome(places[0], r.Test), err
	}
	return changed.outcome(s.destination, r.Test), err
}

// places returns the path on the host of each source.
func (s *sending) places(ctx context.Context, to *sender, changed *tally) (places []string, err error) {
	if to.login, err = askLogin(ctx, to.Host); err != nil {
		return nil, err
	}
	given := underHome(s.destination, to.home)
	path := cmp.Or(strings.TrimRight(given, "/"), "/")
	// Asked anew, a folder that this job has made would be one to copy into.
	answers, err := to.Host.LookOnce(ctx, hostfile.Stat(path), hostfile.Stat(hostfile.Parent(path)))
	if err != nil {
		return nil, err
	}
	there, err := hostfile.ParseStat(answers[0])
	parent, parentErr := hostfile.ParseStat(answers[1])
	switch wantsFolder := strings.HasSuffix(given, "/"); {
	case err != nil || parentErr != nil:
		return nil, cmp.Or(err, parentErr)
	case there.IsDir():
	case wantsFolder && there.Self.Exists():
		return nil, fmt.Errorf("%s is not a folder", path)
	case wantsFolder:
		if err := to.act(ctx, "parents", hostfile.MakeDirs(path, hostfile.Owner{}, "")); err != nil {
			return nil, err
		}
		changed.add(path, folderMode, 0)
	case len(s.sources) > 1:
		return nil, fmt.Errorf("%s is not a folder, and there are several sources; a path that ends in a slash is made", path)
	case !parent.IsDir():
		return nil, fmt.Errorf("there is no folder %s; a path that ends in a slash is made", hostfile.Parent(path))
	default:
		return []string{path}, nil
	}
	for _, from := range s.sources {
		places = append(places, below(path, from.name))
	}
	return places, nil
}

// act runs a script that is safe to repeat, unless the run is a test.
func (s *sender) act(ctx context.Context, name, script string) error {
	if s.Test {
		return nil
	}
	return s.c.Do(ctx, modules.Action{Name: name, Script: script, Repeatable: true})
}

func (s *sender) send(ctx context.Context, from source, place string, changed *tally) error {
	top := from.items[0]
	there, err := hostfile.Lookup(ctx, s.c, place)
	switch {
	case err != nil:
		return err
	case !top.mode.IsDir():
		return s.sendPage(ctx, place, from.items, changed)
	case there.IsDir():
		return s.sendAll(ctx, place, from.items[1:], changed)
	case there.Self.Exists():
		return fmt.Errorf("%s exists and is not a folder", place)
	}
	if err := s.sendNewFolder(ctx, from, place); err != nil {
		return err
	}
	for _, it := range from.items {
		changed.add(below(place, it.relative), it.mode, it.size)
	}
	return nil
}

// sendNewFolder builds a folder inside a private one, and then renames it.
func (s *sender) sendNewFolder(ctx context.Context, from source, place string) error {
	if s.Test {
		return nil
	}
	family := below(hostfile.Parent(place), ".plan-cp-"+hostfile.SumData(hostfile.SHA256, []byte(place)).Hex[:12]+"-")
	private := hostfile.Operand(family + s.JID)
	built := private + "/new"
	err := s.act(ctx, "private", privateScript.With(shell.Vars{"family": hostfile.Operand(family), "private": private})+
		hostfile.MakeDirs(built, hostfile.Owner{}, s.modeOf(from.items[0])))
	if err != nil {
		return err
	}
	if err = s.sendAll(ctx, built, from.items[1:], &tally{}); err == nil {
		err = s.act(ctx, "publish", publishScript.With(shell.Vars{"private": private, "place": hostfile.Operand(place)})+hostfile.Relabel(place))
	}
	if err != nil {
		// If the link is lost this fails too, and a resume goes on with what is there.
		_ = s.act(ctx, "discard", shell.Join("rm", "-rf", private))
	}
	return err
}

func (s *sender) sendAll(ctx context.Context, root string, items []*item, changed *tally) error {
	for len(items) > 0 {
		n, bytes := 0, int64(0)
		for ; n < min(len(items), pageSize) && bytes < pageBytes; n++ {
			bytes += items[n].size
		}
		if err := s.sendPage(ctx, root, items[:n], changed); err != nil {
			return err
		}
		items = items[n:]
	}
	return nil
}
