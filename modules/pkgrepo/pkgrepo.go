// Package pkgrepo manages the repositories of apt, dnf, yum and zypper, by editing their files.
package pkgrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// Register adds the pkgrepo states.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[managedArgs]{
		Name: "pkgrepo.managed", Decide: managed,
		Help: "Makes sure that a package repository is configured. For apt that is a one-line entry: deb822 (.sources) files are not edited.",
	})
	modules.AddState(r, modules.State[absentArgs]{
		Name: "pkgrepo.absent", Decide: absent, Ignores: []string{"file", "humanname", "key_url", "aptkey", "dist", "keyserver"},
		Help: "Makes sure that a package repository is not configured. A file that is left empty is deleted. Keys stay.",
	})
}

type absentArgs struct {
	Name    string `salt:"name,required" help:"apt: the whole line, such as 'deb [signed-by=KEYRING] URL SUITE main', or 'ppa:OWNER/NAME'. Otherwise the repository's ID."`
	PPA     string `salt:"ppa" help:"Ubuntu: OWNER/NAME of a PPA, in place of the name. Needs add-apt-repository."`
	Refresh *bool  `salt:"refresh,alias=refresh_db" help:"apt: refresh the indexes after a change (the default). zypper: the repository's autorefresh."`
}

type managedArgs struct {
	absentArgs
	Enabled  *bool    `salt:"enabled" help:"Whether the repository is used. By default it is."`
	Disabled *bool    `salt:"disabled" help:"The opposite of enabled."`
	Comments []string `salt:"comments" help:"Comments for the entry."`
	aptArgs
	keyArgs
	HumanName     string       `salt:"humanname" help:"dnf, yum, zypper: the repository's description. By default, its ID."`
	GPGAutoImport bool         `salt:"gpgautoimport" help:"zypper: trust the repository's key, and refresh it."`
	Settings      *modules.Map `salt:",kwargs" help:"dnf, yum, zypper: settings of the repository, such as baseurl, mirrorlist, metalink, gpgcheck, gpgkey and priority."`
}

func (a managedArgs) enabled() bool {
	return (a.Enabled == nil || *a.Enabled) && (a.Disabled == nil || !*a.Disabled)
}

func (a managedArgs) Validate() error {
	if a.Enabled != nil && a.Disabled != nil {
		return errors.New("Only one of enabled/disabled is allowed")
	}
	texts := slices.Concat([]string{a.Name, a.HumanName, a.Dist, a.SignedBy}, a.Comments, a.Comps, a.Architectures)
	for key, setting := range a.Settings.All() {
		name := value.Str(key)
		if !slices.Contains(knownSettings, name) {
			return fmt.Errorf("pkgrepo.managed has no argument '%s'%s", name, suggest.Hint(name, slices.Concat(knownSettings, []string{"key_url", "humanname", "file"})))
		}
		if _, isMap := setting.(*value.Map); isMap {
			return fmt.Errorf("'%s' of pkgrepo.managed must be text or a list", name)
		}
	}
	if slices.ContainsFunc(texts, func(text string) bool { return strings.ContainsAny(strings.TrimSpace(text), "\r\n") }) {
		return errors.New("a repository's name and comments must each be one line")
	}
	return a.validate()
}

// sources is a host's repository files.
type sources struct {
	manager string
	ubuntu  bool
	files   []file
}

type file struct{ path, text string }

func (f file) save(ctx context.Context, c *modules.Call, mode hostfile.Mode) error {
	return hostfile.Write(ctx, c, hostfile.Change{Path: f.path, Data: []byte(f.text), Mode: mode, MakeDirs: true, DirMode: "0755"})
}

func readSources(ctx context.Context, c *modules.Call) (sources, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "pkgrepo.sources", Script: packager.Detect + sourcesScript.String()})
	if err != nil {
		return sources{}, err
	}
	if err := out.Err(); err != nil {
		return sources{}, fmt.Errorf("Failed to examine the repositories: %w", err)
	}
	parts := strings.Split(out.Stdout, "\x00")
	if len(parts)%2 == 0 || out.Truncated {
		return sources{}, errors.New("Failed to examine the repositories: one of their files is not text")
	}
	manager, distribution, _ := strings.Cut(parts[0], " ")
	if manager == "" {
		return sources{}, packager.ErrNone
	}
	s := sources{manager: manager, ubuntu: slices.Contains(strings.Fields(distribution), "ubuntu")}
	for pair := range slices.Chunk(parts[1:], 2) {
		s.files = append(s.files, file{path: pair[0], text: pair[1]})
	}
	return s, nil
}

// edit is what must be done to a host. It is empty if it has no changes.
type edit struct {
	changes *value.Map
	key     *file
	write   []file
	remove  []string
	script  string // runs last
	refresh bool
}

func change(old, now value.Value) *value.Map { return value.MapOf("old", old, "new", now) }

func (e edit) apply(ctx context.Context, c *modules.Call) error {
	packager.SourcesChanged(c.Host)
	// apt reads a key as a user of its own, whatever the login's umask.
	if e.key != nil {
		if err := e.key.save(ctx, c, "0644"); err != nil {
			return err
		}
	}
	for _, f := range e.write {
		if err := f.save(ctx, c, ""); err != nil {
			return err
		}
	}
	if len(e.remove) > 0 {
		if err := c.Do(ctx, modules.Action{Name: "remove", Script: "rm -f -- " + shell.Join(e.remove...), Repeatable: true}); err != nil {
			return err
		}
	}
	if e.script != "" {
		return c.Do(ctx, modules.Action{Name: "configure", Script: e.script})
	}
	return nil
}

func (e edit) decision(c *modules.Call, predicted modules.Outcome, done, failure string) modules.Decision {
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := e.apply(ctx, c); err != nil {
			return modules.Outcome{}, fmt.Errorf("%s: %w", failure, err)
		}
		outcome := modules.Outcome{Comment: done, Changes: e.changes}
		if e.refresh {
			if _, err := c.Run(ctx, "pkg.refresh_db", modules.Args{}); err != nil {
				return outcome, fmt.Errorf("%s: %w", failure, err)
			}
		}
		return outcome, nil
	}}
}

func managed(ctx context.Context, c *modules.Call, args managedArgs) (modules.Decision, error) {
	s, err := readSources(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	var e edit
	switch ppa := args.ppa(s); {
	case ppa != "":
		e = s.setPPA(ppa, args.enabled())
	case s.manager == packager.Apt:
		e, err = s.configureApt(ctx, c, args)
	default:
		e, err = s.configureSection(args)
	}
	repo := "repo '" + args.Name + "'"
	if err != nil || e.changes.Len() == 0 {
		return modules.Decision{Outcome: modules.Outcome{Comment: "Package " + repo + " already configured"}}, err
	}
	e.refresh = args.refreshes(s)
	predicted := modules.Outcome{Comment: "Package " + repo + " would be configured. Package states may then do other things than this test run says.", Changes: e.changes}
	return e.decision(c, predicted, "Configured package "+repo, "Failed to configure "+repo), nil
}

func absent(ctx context.Context, c *modules.Call, args absentArgs) (modules.Decision, error) {
	s, err := readSources(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	var e edit
	switch ppa := args.ppa(s); {
	case ppa != "":
		e = s.setPPA(ppa, false)
	case s.manager == packager.Apt:
		e, err = s.removeApt(args.Name)
	default:
		e = s.removeSection(args.Name)
	}
	if err != nil || e.changes.Len() == 0 {
		return modules.Decision{Outcome: modules.Outcome{Comment: "Package repo " + args.Name + " is absent"}}, err
	}
	e.refresh = args.refreshes(s)
	predicted := modules.Outcome{Comment: "Package repo '" + args.Name + "' will be removed. Package states may then do other things than this test run says."}
	return e.decision(c, predicted, "Removed repo "+args.Name, "Failed to remove repo "+args.Name), nil
}

func (a absentArgs) refreshes(s sources) bool {
	return s.manager == packager.Apt && (a.Refresh == nil || *a.Refresh)
}

// leave adds a file from which a repository was taken. It goes if nothing is left, unless it is apt's main one.
func (e *edit) leave(f file, repo string) {
	e.changes = value.MapOf("repo", repo)
	if strings.TrimSpace(f.text) == "" && f.path != mainList {
		e.remove = append(e.remove, f.path)
	} else {
		e.write = append(e.write, f)
	}
}

// terminated returns text so that a line can follow it.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
