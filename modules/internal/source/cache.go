package source

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"strings"
)

// CacheDir is where a Salt minion keeps its copies of sources.
const CacheDir = "/var/cache/salt/minion"

// CachePath returns where a cache has the copy of a salt:// file or a download.
func CachePath(cache, saltenv, address string) (string, error) {
	// Cleaning each part as an absolute path keeps ".." from leaving the cache.
	inside := func(part string) string { return path.Clean("/" + part) }
	env := cmp.Or(saltenv, "base")
	if name, inRoots := strings.CutPrefix(address, "salt://"); inRoots {
		name, other, _ := strings.Cut(name, "?saltenv=")
		return path.Join(cache, "files", inside(cmp.Or(other, env)), inside(name)), nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || inside(parsed.Path) == "/" {
		return "", errors.New("name must be salt://, the URL of a file, or an absolute path")
	}
	name := parsed.Path
	if parsed.RawQuery != "" {
		name += "-" + parsed.RawQuery
	}
	return path.Join(cache, "extrn_files", inside(env), inside(parsed.Host), inside(name)), nil
}
