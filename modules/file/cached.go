package file

import (
	"cmp"
	"context"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

func registerCached(r *modules.Registry) {
	addState(r, modules.State[cachedArgs]{
		Name: "file.cached", Decide: decideCached,
		Help: "Keeps a copy of a source where a minion would: below /var/cache/salt/minion. A path on the host is only checked. Other states do not use the copy.",
	})
	addState(r, modules.State[cacheArgs]{Name: "file.not_cached", Help: "Removes the copy that file.cached keeps.", Decide: decideNotCached})
}

type cacheArgs struct {
	Name string `salt:"name,required" help:"The source: salt://, a URL, or a path on the host."`
}

// path returns where the copy lies. That of a file on the host is "".
func (a cacheArgs) path(c *modules.Call) (string, error) {
	if _, isOnHost := source.HostPath(a.Name); isOnHost {
		return "", nil
	}
	return source.CachePath(source.CacheDir, c.Saltenv, a.Name)
}

type verifyArgs struct {
	SourceHash     string `salt:"source_hash" help:"The source's checksum, or the path or URL of a file of checksums. A URL needs this or skip_verify."`
	SourceHashName string `salt:"source_hash_name" help:"The name to look for in a file of checksums."`
	SkipVerify     bool   `salt:"skip_verify,alias=use_etag" help:"Take a URL without a checksum. It is then fetched on every run."`
}

func (a verifyArgs) spec(sources source.List) source.Spec {
	return source.Spec{Sources: sources.Sources, Hashes: sources.Hashes, Hash: a.SourceHash, HashName: a.SourceHashName, SkipVerify: a.SkipVerify && a.SourceHash == ""}
}

type cachedArgs struct {
	cacheArgs
	verifyArgs
}

func decideCached(ctx context.Context, c *modules.Call, a cachedArgs) (modules.Decision, error) {
	name, err := a.path(c)
	if err != nil {
		return modules.Decision{}, err
	}
	from, err := source.Resolve(ctx, c, a.spec(source.List{Sources: []string{a.Name}}))
	if err != nil {
		return modules.Decision{}, err
	}
	if name == "" {
		return decide.Settled("File %s is present on the host", from.Name)
	}
	hash := cmp.Or(from.Sum.Algorithm, hostfile.SHA256)
	old, before, err := sumOrNone(ctx, c, name, hash)
	held := false
	if err == nil && old.IsFile() {
		held, err = from.IsHeldBy(ctx, c, old.Entry)
	}
	if err != nil || held {
		return modules.Decision{Outcome: decide.Outcome(nil, "File is already cached to %s", name)}, err
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "File would be cached to %s", name), Act: func(ctx context.Context) (modules.Outcome, error) {
		change := hostfile.Change{Path: name, Mode: "0600", MakeDirs: true}
		if err := from.Fill(ctx, c, &change); err != nil {
			return modules.Outcome{}, err
		}
		if _, err := hostfile.Replace(ctx, c, old, change); err != nil {
			return modules.Outcome{}, err
		}
		return decide.Outcome(modules.MapOf("hash", modules.MapOf("old", before, "new", from.Sum.Hex)), "File is cached to %s", name), nil
	}}, nil
}

func decideNotCached(ctx context.Context, c *modules.Call, a cacheArgs) (modules.Decision, error) {
	name, err := a.path(c)
	if err != nil || name == "" {
		return modules.Decision{Outcome: decide.Outcome(nil, "File %s is a local path, no action taken", a.Name)}, err
	}
	old, err := hostfile.Lookup(ctx, c, name)
	if err != nil || !old.IsFile() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Nothing is cached at %s", name)}, err
	}
	changes := modules.MapOf("deleted", true)
	return decide.Pending(decide.Outcome(changes, "%s would be deleted", name), decide.Outcome(changes, "%s was deleted", name),
		func(ctx context.Context) error { return remove(ctx, c, old.Self) })
}
