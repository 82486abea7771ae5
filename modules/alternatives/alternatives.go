// Package alternatives manages the links of update-alternatives, and of Red Hat's alternatives.
package alternatives

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Register adds the alternatives functions and states.
func Register(r *modules.Registry) {
	registerFunctions(r)
	modules.AddState(r, modules.State[installArgs]{Name: "alternatives.install", Undo: undoes, Help: "Makes sure that a path is one of the choices for a link.", Decide: install})
	modules.AddState(r, modules.State[pathArgs]{Name: "alternatives.remove", Undo: undoes, Help: "Makes sure that a path is not one of the choices.", Decide: remove})
	modules.AddState(r, modules.State[pathArgs]{Name: "alternatives.set", Undo: undoes, Help: "Makes sure that a path is the current choice.", Decide: set})
	modules.AddState(r, modules.State[nameArgs]{Name: "alternatives.auto", Undo: undoes, Help: "Makes sure that the highest priority decides.", Decide: auto})
}

type nameArgs struct {
	Name string `salt:"name,required" help:"The name in /etc/alternatives, such as editor."`
}

func (a nameArgs) Validate() error {
	if a.Name == "" || strings.ContainsAny(a.Name[:1], "-.") {
		return fmt.Errorf("%.80q is not an alternative's name", a.Name)
	}
	return decide.OneLine("the name", a.Name, "/ \t")
}

type pathArgs struct {
	nameArgs
	Path string `salt:"path,required" help:"The choice, such as /usr/bin/vim.basic."`
}

func (a pathArgs) Validate() error {
	return errors.Join(a.nameArgs.Validate(), hostcmd.Absolute("path", a.Path))
}

type installArgs struct {
	nameArgs
	Link     string `salt:"link,required" help:"The link that people use, such as /usr/bin/editor."`
	Path     string `salt:"path,required" help:"The choice, such as /usr/bin/vim.basic."`
	Priority int    `salt:"priority,required" help:"In auto mode, the highest wins. A choice that is already there keeps its own."`
}

func (a installArgs) Validate() error {
	return errors.Join(pathArgs{a.nameArgs, a.Path}.Validate(), hostcmd.Absolute("link", a.Link))
}

func (a installArgs) words() []string {
	return []string{"--install", a.Link, a.Name, a.Path, strconv.Itoa(a.Priority)}
}

// follower is a link that goes with the choice, such as that of a manual page.
type follower struct{ name, link string }

// group is the choices for a name. It is empty if there are none.
type group struct {
	auto          bool
	link, current string
	priorities    map[string]int // by path
	followers     []follower
}

func (g group) has(path string) bool {
	_, found := g.priorities[path]
	return found
}

// followsPriority is false for a link that was changed by hand, which Red Hat's program takes for manual mode whatever the record says.
func (g group) followsPriority() bool {
	return g.auto && g.has(g.current) && g.priorities[g.current] == slices.Max(slices.Collect(maps.Values(g.priorities)))
}

// recordDirs are where Debian, Red Hat, SUSE and image-based Fedora keep the records.
// Reading those takes one process for any number of names, which asking the program does not.
var recordDirs = []string{"/var/lib/dpkg/alternatives/", "/var/lib/alternatives/", "/var/lib/rpm/alternatives/", "/etc/alternatives-admindir/"}

// Red Hat may put a family before the priority, and a service after it.
var priorityLine = regexp.MustCompile(`^(?:@.*@)?(-?\d+)`)

// parseRecord reads the mode, the link, two lines for each follower and an
// empty one; then for each choice its path, its priority and a line for each follower.
func parseRecord(text string) (group, error) {
	errForm := errors.New("it is not a record of alternatives")
	lines := strings.Split(text, "\n")
	if len(lines) < 3 || (lines[0] != "auto" && lines[0] != "manual") {
		return group{}, errForm
	}
	g := group{auto: lines[0] == "auto", link: lines[1], priorities: map[string]int{}}
	at := 2
	for ; at+1 < len(lines) && lines[at] != ""; at += 2 {
		g.followers = append(g.followers, follower{lines[at], lines[at+1]})
	}
	for at++; at+1 < len(lines) && lines[at] != ""; at += 2 + len(g.followers) {
		match := priorityLine.FindStringSubmatch(lines[at+1])
		if match == nil {
			return group{}, errForm
		}
		g.priorities[lines[at]], _ = strconv.Atoi(match[1]) // only compared
	}
	return g, nil
}

func (a nameArgs) probes() []modules.Probe {
	probes := []modules.Probe{hostfile.Stat("/etc/alternatives/" + a.Name)}
	for _, dir := range recordDirs {
		probes = append(probes, hostfile.Stat(dir+a.Name), hostfile.Content(dir+a.Name))
	}
	return probes
}

func (a nameArgs) find(ctx context.Context, c *modules.Call) (g group, err error) {
	if _, err := c.Host.Look(ctx, a.probes()...); err != nil {
		return g, err
	}
	for _, dir := range recordDirs {
		record, err := hostfile.Read(ctx, c, dir+a.Name)
		if err != nil {
			return g, err
		}
		if record.Exists() {
			if g, err = parseRecord(record.Text); err != nil {
				return g, fmt.Errorf("Cannot read %s: %w", record.Path, err)
			}
			break
		}
	}
	link, err := hostfile.Lookup(ctx, c, "/etc/alternatives/"+a.Name)
	if err == nil && link.IsLink() {
		g.current, err = hostfile.LinkTarget(ctx, c, link.Self)
	}
	return g, err
}

const undoes = "the choices and their links"

// keeps names a group's record and all its links. newLink may be empty.
func (a nameArgs) keeps(g group, newLink string) []modules.Thing {
	paths := []string{"/etc/alternatives/" + a.Name, g.link, newLink}
	for _, dir := range recordDirs {
		paths = append(paths, dir+a.Name)
	}
	for _, f := range g.followers {
		paths = append(paths, "/etc/alternatives/"+f.name, f.link)
	}
	return undo.All(undo.Tree, slices.DeleteFunc(paths, func(path string) bool { return path == "" })...)
}

func command(words ...string) string { return shell.Args(words...) + runScript.String() }

// run runs the program, and returns what it printed and the group as it is then.
func (a nameArgs) run(ctx context.Context, c *modules.Call, words ...string) (string, group, error) {
	out, err := c.Host.Act(ctx, modules.Action{Name: "alternatives", Script: command(words...), Then: a.probes()})
	if err == nil {
		err = out.Err()
	}
	if err != nil {
		return "", group{}, err
	}
	after, err := a.find(ctx, c)
	return strings.TrimSpace(out.Stdout), after, err
}
