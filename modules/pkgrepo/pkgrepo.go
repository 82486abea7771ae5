// Package pkgrepo manages the repositories of apt, dnf, yum and zypper, by editing their files.
package pkgrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// Register adds the pkgrepo states.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[managedArgs]{
		Name: "pkgrepo.managed", Undo: undoes, Decide: managed,
		Help: "Makes sure that a package repository is configured. An apt entry is found and edited in one-line (.list) and deb822 (.sources) files alike.",
	})
	modules.AddState(r, modules.State[absentArgs]{
		Name: "pkgrepo.absent", Undo: undoes, Decide: absent,
		// A state that was pkgrepo.managed often keeps its arguments.
		Ignores: strings.Fields(`file humanname key_url key_text aptkey dist comps architectures signedby keyserver clean_file comments
			enabled disabled baseurl mirrorlist metalink gpgcheck gpgkey gpgautoimport priority`),
		Help: "Makes sure that a package repository is not configured. A file that is left empty is deleted. Keys stay, unless keyid names them.",
	})
}

type repoArgs struct {
	Name      string `salt:"name,required" help:"apt: the whole line, such as 'deb [signed-by=KEYRING] URL SUITE main', or 'ppa:OWNER/NAME'. Otherwise the repository's ID."`
	PPA       string `salt:"ppa" help:"Ubuntu: OWNER/NAME of a PPA, in place of the name. Needs add-apt-repository."`
	Refresh   *bool  `salt:"refresh" help:"apt: refresh the indexes after a change (the default). zypper: the repository's autorefresh."`
	RefreshDB *bool  `salt:"refresh_db" help:"The same as refresh. If both are given, apt goes by this one, and zypper by the other."`
}

type absentArgs struct {
	repoArgs
	KeyIDs []string `salt:"keyid" help:"apt: the IDs or fingerprints of keys to take out of /etc/apt/trusted.gpg and trusted.gpg.d, when the repository is removed."`
}

func (a absentArgs) Validate() error { return checkKeyIDs(a.KeyIDs) }

type managedArgs struct {
	repoArgs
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
	name := a.Name
	if _, isEntry := parseEntry(joinLines(name)); isEntry {
		if _, err := a.entry(); err != nil {
			return err
		}
		name = joinLines(name)
	}
	texts := slices.Concat([]string{name, a.HumanName, a.Dist, a.SignedBy}, a.Comments, a.Comps, a.Architectures)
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

func managed(ctx context.Context, c *modules.Call, args managedArgs) (modules.Decision, error) {
	s, err := readSources(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	var e edit
	switch ppa := args.ppa(s); {
	case ppa != "":
		e, err = s.setPPA(ppa, args.enabled())
	case s.manager == platform.Apt:
		e, err = s.configureApt(ctx, c, args)
	default:
		e, err = s.configureSection(args)
	}
	repo := "repo '" + joinLines(args.Name) + "'"
	if err != nil {
		return modules.Decision{}, err
	}
	if e.changes.Len() == 0 {
		return modules.Decision{Outcome: modules.Outcome{Comment: "Package " + repo + " already configured", Warnings: e.warnings}}, nil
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
	if len(args.KeyIDs) > 0 && s.manager != platform.Apt {
		return modules.Decision{}, errors.New("'keyid' of pkgrepo.absent is only for apt")
	}
	var e edit
	switch ppa := args.ppa(s); {
	case ppa != "":
		e, err = s.setPPA(ppa, false)
	case s.manager == platform.Apt:
		e, err = s.removeApt(args.Name)
	default:
		e, err = s.removeSection(args.Name)
	}
	if err == nil && e.changes.Len() > 0 && len(args.KeyIDs) > 0 {
		err = e.removeKeys(ctx, c, args.KeyIDs)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	if e.changes.Len() == 0 {
		return modules.Decision{Outcome: modules.Outcome{Comment: "Package repo " + args.Name + " is absent", Warnings: e.warnings}}, nil
	}
	e.refresh = args.refreshes(s)
	predicted := modules.Outcome{Comment: "Package repo '" + args.Name + "' will be removed. Package states may then do other things than this test run says."}
	return e.decision(c, predicted, "Removed repo "+args.Name, "Failed to remove repo "+args.Name), nil
}

func (a repoArgs) refreshes(s sources) bool {
	return s.manager == platform.Apt && *cmp.Or(a.RefreshDB, a.Refresh, new(true))
}
