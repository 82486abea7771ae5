package cp

import (
	"cmp"
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/source"
)

func addCache(r *modules.Registry) {
	lookup.Add(r, modules.Function[cacheArgs]{
		Name: "cp.cache_file", Ignores: []string{"use_etag"},
		Help: "Copy a salt:// file or a URL to the host's cache: /var/cache/salt/minion, or ~/.cache/plan for another login than root. Returns its path there, or False if there is no such file.",
	}, cacheFile)
	lookup.Add(r, modules.Function[cacheFilesArgs]{Name: "cp.cache_files", Help: "cp.cache_file for each of several files."}, cacheFiles)
	lookup.Add(r, modules.Function[cacheDirArgs]{Name: "cp.cache_dir", Help: "cp.cache_file for each file of a salt:// folder."}, cacheDir)
	lookup.Add(r, modules.Function[readArgs]{Name: "cp.is_cached", Help: "Return the path of a file in the host's cache, or ''."}, isCached)
	lookup.Add(r, modules.Function[cacheDestArgs]{Name: "cp.cache_dest", Help: "Return the path that cp.cache_file would give a file."},
		func(ctx context.Context, c *modules.Call, a cacheDestArgs) (value.Value, error) {
			if onHost, is := source.HostPath(a.URL); is {
				return onHost, nil
			}
			return cachePath(ctx, c, a.Environment, a.URL)
		})
}

type (
	cacheArgs struct {
		Path string `salt:"path,required" help:"A salt://, http(s):// or ftp:// URL, or a path on the host."`
		lookup.Environment
		Hash      string `salt:"source_hash" help:"The checksum that it must have. A copy that has it is not downloaded again."`
		VerifySSL bool   `salt:"verify_ssl" default:"true" help:"Check the server's certificate."`
	}
	cacheDestArgs struct {
		URL string `salt:"url,required" help:"A salt://, http(s):// or ftp:// URL, or a path on the host."`
		lookup.Environment
	}
	cacheFilesArgs struct {
		Paths []string `salt:"paths,required" help:"A list of URLs, or text with commas."`
		lookup.Environment
	}
	cacheDirArgs struct {
		readArgs
		IncludeEmpty bool   `salt:"include_empty" help:"Has no effect: only files are copied."`
		Include      string `salt:"include_pat" help:"Only paths that match this glob, or with E@ this regular expression."`
		Exclude      string `salt:"exclude_pat" help:"No paths that match this."`
	}
)

// private keeps the cache from other users, as the roots may hold keys.
var private = hostfile.Change{MakeDirs: true, DirMode: "0700", Mode: "0600"}

// cachePath is the same on every run, as a template may write it into a state that is resumed. For root it is that of file.cached.
func cachePath(ctx context.Context, c *modules.Call, env lookup.Environment, name string) (string, error) {
	const script = `if [ "$(id -u)" = 0 ]; then printf ` + source.CacheDir + `; else printf %s "${HOME:?}/.cache/plan"; fi`
	top, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "cp.cache", Script: script})
	if err != nil {
		return "", err
	}
	if !strings.Contains(name, "://") || strings.HasPrefix(name, "salt://") {
		name = env.Locate(name)
	}
	return source.CachePath(top, cmp.Or(env.Saltenv, c.Saltenv), name)
}

func cacheFile(ctx context.Context, c *modules.Call, a cacheArgs) (value.Value, error) {
	from, err := find(ctx, c, a.Environment, a.Path, source.Spec{Hash: a.Hash, AnyCertificate: !a.VerifySSL})
	if from == nil || err != nil {
		return false, err
	}
	if onHost, is := source.HostPath(a.Path); is {
		return onHost, nil
	}
	change := private
	if change.Path, err = cachePath(ctx, c, a.Environment, a.Path); err != nil {
		return nil, err
	}
	return put(ctx, c, from, change)
}

func cacheFiles(ctx context.Context, c *modules.Call, a cacheFilesArgs) (value.Value, error) {
	if len(a.Paths) == 1 {
		a.Paths = strings.Split(a.Paths[0], ",")
	}
	cached := value.NewList()
	for _, name := range a.Paths {
		at, err := cacheFile(ctx, c, cacheArgs{Path: strings.TrimSpace(name), Environment: a.Environment, VerifySSL: true})
		if err != nil {
			return nil, err
		}
		cached.Append(at)
	}
	return cached, nil
}

func matches(pattern, name string) (bool, error) {
	expression, isRegexp := strings.CutPrefix(pattern, "E@")
	if !isRegexp {
		return glob.Match(pattern, name), nil
	}
	compiled, err := pyre.Compile(expression, 0)
	if err != nil {
		return false, err
	}
	found, err := compiled.Search(name)
	return found != nil, err
}

func cacheDir(ctx context.Context, c *modules.Call, a cacheDirArgs) (value.Value, error) {
	_, all, err := filesBelow(c, a.Environment, a.URL)
	if err != nil {
		return nil, err
	}
	var urls, paths []string
	for _, name := range all {
		inRoots, _, _ := strings.Cut(strings.TrimPrefix(name, "salt://"), "?saltenv=")
		included, badInclude := matches(cmp.Or(a.Include, "*"), inRoots)
		excluded, badExclude := matches(a.Exclude, inRoots)
		if err := cmp.Or(badInclude, badExclude); err != nil {
			return nil, err
		}
		if !included || excluded {
			continue
		}
		to, err := cachePath(ctx, c, a.Environment, name)
		if err != nil {
			return nil, err
		}
		urls, paths = append(urls, name), append(paths, to)
	}
	return copyAll(ctx, c, urls, paths, private)
}

func isCached(ctx context.Context, c *modules.Call, a readArgs) (value.Value, error) {
	at, err := cachePath(ctx, c, a.Environment, a.URL)
	if err != nil {
		return nil, err
	}
	if info, err := hostfile.Lookup(ctx, c, at); err != nil || !info.Exists() {
		return "", err
	}
	return at, nil
}
