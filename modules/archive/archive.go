// Package archive implements Salt's archive.extracted.
//
// The host's own tar or unzip lists the archive, the controller checks that no
// member leads out of the destination, and the host extracts. For a host that lacks a
// tool, the controller converts the archive to a tar that it can read. The list is kept
// in the login's ~/.cache/plan, so that a later run can tell that all is in
// place without fetching the archive.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/manifest"
	"github.com/sshplan/sshplan/modules/internal/source"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// Register adds archive.extracted.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[args]{
		Name: "archive.extracted", Undo: "what it overwrites or removes, and it deletes what it made",
		Help: "Extracts a tar or zip archive, unless all its members are present. An archive with a member that leads out of the directory is refused. " +
			"On a host without tar, gzip, bzip2, xz, lzma or unzip, your machine does that tool's work; zstd and most options need the tool itself. " +
			"The list of members is kept in ~/.cache/plan on the host, so that later runs need not fetch the archive.",
		// Salt has long passed over tar_options and zip_options.
		Ignores: []string{"keep", "keep_source", "use_cmd_unzip", "list_options", "tar_options", "zip_options", "archive_user", "makedirs", "mode", "recurse"},
		Decide:  warnings.Collect(decideExtracted),
	})
}

type args struct {
	Name               string           `salt:"name,required" help:"The absolute path of the directory to extract into. It is made if it is missing."`
	Source             source.List      `salt:"source,required" help:"The archive: salt://, a path on the host, or a URL. Of a list, the first that exists."`
	SourceHash         string           `salt:"source_hash" help:"The archive's checksum, or the path or URL of a file of checksums. A URL needs this or skip_verify."`
	SourceHashName     string           `salt:"source_hash_name" help:"The name to look for in a file of checksums."`
	SourceHashUpdate   bool             `salt:"source_hash_update" help:"Extract again when the archive's checksum has changed."`
	SkipFilesList      bool             `salt:"skip_files_list_verify" help:"If this very archive was extracted before, do not look for its members."`
	SkipVerify         bool             `salt:"skip_verify" help:"Take a URL without a checksum."`
	UseETag            bool             `salt:"use_etag" help:"Without source_hash, the same as skip_verify."`
	VerifySSL          bool             `salt:"verify_ssl" default:"true" help:"Check the certificate of an https source."`
	Format             string           `salt:"archive_format" help:"tar or zip. By default the source's ending tells."`
	Options            manifest.Options `salt:"options" help:"Options for tar, such as --strip-components=1 or --exclude=GLOB. Those that would move members elsewhere are refused."`
	IfMissing          string           `salt:"if_missing" help:"Do nothing if this path exists."`
	Overwrite          bool             `salt:"overwrite" help:"Extract on every run."`
	Force              bool             `salt:"force" help:"Remove paths that have another type than their member."`
	Clean              bool             `salt:"clean" help:"Before extracting, remove the archive's top-level paths."`
	CleanParent        bool             `salt:"clean_parent" help:"Before extracting, remove the whole directory."`
	User               string           `salt:"user" help:"The owner of all below the archive's top-level paths."`
	Group              string           `salt:"group" help:"Their group."`
	EnforceOwnershipOn string           `salt:"enforce_ownership_on" help:"Apply user and group to this path within the directory instead."`
	EnforceToplevel    bool             `salt:"enforce_toplevel" default:"true" help:"Refuse an archive that is not all in one directory."`
	TrimOutput         limit            `salt:"trim_output" help:"Report only this many members; true means 100."`
}

type limit int

func (l *limit) DecodeArg(v modules.Value, _ modules.Origin) error {
	switch v {
	case true:
		v = 100
	case false:
		v = 0
	}
	n, err := signature.Int(v)
	*l = limit(n)
	return err
}

func (a *args) Validate() error {
	a.Format = strings.ToLower(a.Format)
	for _, name := range []string{a.Name, cmp.Or(a.IfMissing, "/"), cmp.Or(a.EnforceOwnershipOn, "/")} {
		if !path.IsAbs(name) {
			return fmt.Errorf("%s is not an absolute path", name)
		}
	}
	a.Name = path.Clean(a.Name)
	switch {
	case a.Format != "" && a.Format != "tar" && a.Format != "zip":
		return fmt.Errorf("the archive_format %s is not supported; tar and zip are", a.Format)
	case a.Clean && a.CleanParent:
		return errors.New("Only one of 'clean' and 'clean_parent' can be set")
	case a.CleanParent && a.Name == "/":
		return errors.New("clean_parent would remove /")
	case a.EnforceOwnershipOn != "" && !strings.HasPrefix(path.Clean(a.EnforceOwnershipOn)+"/", a.directory()):
		return fmt.Errorf("enforce_ownership_on must be within %s", a.Name)
	}
	return nil
}

// directory is the destination as Salt reports it, with a final slash.
func (a *args) directory() string { return strings.TrimSuffix(a.Name, "/") + "/" }

func (a *args) owner() hostfile.Owner { return hostfile.Owner{User: a.User, Group: a.Group} }

func (a *args) place() manifest.Place {
	return manifest.Place{Dir: a.Name, Sources: a.Source.Sources, Options: a.Options}
}

// extraction is one state's work.
type extraction struct {
	args
	c       *modules.Call
	archive *source.Source
	// asTar is the archive in a form that the host can read, once the controller has converted it.
	asTar *source.Source
	// entries is set if the host has no tar. It says where in asTar each member is.
	entries  []entry
	dirFound bool
	record   manifest.Record
}

func decideExtracted(ctx context.Context, c *modules.Call, a args) (modules.Decision, error) {
	probes := append(hostfile.Accounts(a.owner()), hostfile.Stat(a.Name), hostfile.Stat(a.IfMissing), a.place().RecordProbe())
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return modules.Decision{}, err
	}
	if marker, err := hostfile.Lookup(ctx, c, a.IfMissing); err != nil || marker.Exists() {
		return modules.Decision{Outcome: modules.Outcome{Comment: fmt.Sprintf("Path %s exists", a.IfMissing)}}, err
	}
	e := &extraction{args: a, c: c}
	if err := e.prepare(ctx); err != nil {
		return modules.Decision{}, err
	}
	if e.record.Describes(e.archive.Sum) {
		if a.SkipFilesList && e.dirFound && !a.Overwrite {
			return modules.Decision{Outcome: modules.Outcome{Comment: "This archive has been extracted before"}}, nil
		}
		decision, needed, err := e.decideFrom(ctx, e.record.Members)
		if err != nil || !needed {
			return decision, err
		}
	}
	comment := fmt.Sprintf("Archive %s would be extracted to %s, unless all its members are present", e.archive.Name, a.directory())
	if _, onHost := source.HostPath(e.archive.Name); onHost && c.Test {
		members, err := e.list(ctx)
		if err != nil {
			return modules.Decision{}, err
		}
		if decision, needed, err := e.decideFrom(ctx, members); err != nil || !needed {
			return decision, err
		}
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: comment}, Act: e.act}, nil
}

func (e *extraction) prepare(ctx context.Context) error {
	dir, err := hostfile.Lookup(ctx, e.c, e.Name)
	if err != nil {
		return err
	}
	if e.dirFound = dir.Exists(); e.dirFound && !dir.IsDir() {
		return fmt.Errorf("%s exists and is not a directory", e.Name)
	}
	switch missing, err := hostfile.MissingAccounts(ctx, e.c, e.owner()); {
	case err != nil:
		return err
	case missing != hostfile.Owner{} && !e.c.Test:
		return fmt.Errorf("The user or group %s does not exist", cmp.Or(missing.User, missing.Group))
	}
	if e.record, err = e.place().ReadRecord(ctx, e.c); err != nil {
		return err
	}
	e.archive, err = source.Resolve(ctx, e.c, source.Spec{
		Sources: e.Source.Sources, Hashes: e.Source.Hashes, Hash: e.SourceHash, HashName: e.SourceHashName,
		SkipVerify: e.SkipVerify || (e.UseETag && e.SourceHash == ""), AnyCertificate: !e.VerifySSL,
	})
	if err != nil {
		return err
	}
	if e.Format = cmp.Or(e.Format, guessFormat(e.archive.Name)); e.Format == "" {
		return fmt.Errorf("The name %s does not tell the archive's format; set archive_format to tar or zip", e.archive.Name)
	}
	if e.Format == "zip" && e.Options.Words != nil {
		return errors.New("options are supported for tar archives only")
	}
	return nil
}

func guessFormat(name string) string {
	name, _, _ = strings.Cut(strings.ToLower(name), "?")
	switch ending := path.Ext(name); {
	case ending == ".zip":
		return "zip"
	case path.Ext(strings.TrimSuffix(name, ending)) == ".tar" || slices.Contains([]string{".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tlz", ".tzst"}, ending):
		return "tar"
	}
	return ""
}

// decideFrom reports whether the archive must be extracted, and decides what else to do if not.
func (e *extraction) decideFrom(ctx context.Context, members manifest.Members) (decision modules.Decision, needed bool, err error) {
	found, err := e.compare(ctx, members)
	if err != nil || found.needed {
		return decision, true, err
	}
	decision.Comment = "All files in archive are already present"
	if !found.wrongOwner {
		return decision, false, nil
	}
	done := modules.Outcome{Comment: decision.Comment, Changes: modules.MapOf("updated ownership", true)}
	decision.Outcome = modules.Outcome{Comment: done.Comment + ". Ownership would be updated.", Changes: done.Changes}
	decision.Keeps = e.keepsOfOwnership(members)
	decision.Act = func(ctx context.Context) (modules.Outcome, error) {
		if err := e.c.Do(ctx, modules.Action{Name: "chown", Script: e.ownership(members, true)}); err != nil {
			return modules.Outcome{}, err
		}
		return done, nil
	}
	return decision, false, nil
}

// act lists the fetched archive again, because the host's record may be of another.
func (e *extraction) act(ctx context.Context) (modules.Outcome, error) {
	members, err := e.list(ctx)
	if err != nil {
		return modules.Outcome{}, err
	}
	decision, needed, err := e.decideFrom(ctx, members)
	if err != nil {
		return modules.Outcome{}, err
	}
	if needed {
		return e.extract(ctx, members)
	}
	remember := modules.Action{Name: "remember", Script: e.place().BeginRecord() + manifest.EndRecord, Stdin: manifest.Record{Sum: e.archive.Sum.Hex, Members: members}.Encode(), Repeatable: true}
	remember.Keeps = []modules.Thing{e.place().RecordThing()}
	if err := e.c.Do(ctx, remember); err != nil || decision.Act == nil {
		return decision.Outcome, err
	}
	return decision.Do(ctx)
}
