package saltconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/gitroot"
	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// readRoots keeps the order of the file server's backends.
func (r *reader) readRoots() {
	given, at := r.take("fileserver_backend")
	backends, err := signature.Strings(cmp.Or(given, "roots"), at)
	if err != nil {
		r.faults.Add(at, "fileserver_backend: %v", err)
	}
	for _, backend := range backends {
		switch backend {
		case "roots":
			r.Roots = append(r.Roots, r.folders("file_roots", "/srv/salt")...)
		case "git", "gitfs":
			r.Roots = append(r.Roots, r.remotes()...)
		default:
			r.warn(at, "the file server's backend '%s' is not honoured; put its files in a folder, and pass --root", backend)
		}
	}
	r.PillarRoots = r.folders("pillar_roots", "/srv/pillar")
}

// folders reads a map of environments. As in Salt, a folder may be a glob, and a relative one starts from the working folder.
func (r *reader) folders(key, otherwise string) (roots []string) {
	environments := r.takeMap(key)
	if environments == nil && localpath.IsFolder(otherwise) {
		return []string{otherwise}
	}
	for env, listed := range environments.All() {
		at := environments.KeyOrigin(env)
		if env == "__env__" {
			r.warn(at, "%s: __env__ is not honoured; name each environment", key)
			continue
		}
		patterns, err := signature.Strings(listed, at)
		if err != nil && listed != nil {
			r.faults.Add(at, "%s: %v", key, err)
		}
		for _, pattern := range patterns {
			found, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
			if found = slices.DeleteFunc(found, func(name string) bool { return !localpath.IsFolder(name) }); len(found) == 0 {
				r.warn(at, "%s: there is no folder %s", key, pattern)
			}
			for _, folder := range found {
				roots = append(roots, value.Str(env)+"="+folder)
			}
		}
	}
	return roots
}

// remotes makes a git root of each of gitfs's remotes, for the environment base and for those that "saltenv" names.
func (r *reader) remotes() (roots []string) {
	shared := value.MapOf("base", r.takeText("gitfs_base", "master"), "root", r.takeText("gitfs_root", ""), "mountpoint", r.takeText("gitfs_mountpoint", ""))
	environments, _ := r.take("gitfs_saltenv")
	shared.Set("saltenv", environments)
	given, at := r.take("gitfs_remotes")
	listed, isList := given.(*value.List)
	if !isList && given != nil {
		r.faults.Add(at, "gitfs_remotes must be a list")
	}
	for i := range listed.Len() {
		url, options := listed.Items[i], shared.Copy()
		if entry, hasOptions := url.(*value.Map); hasOptions && entry.Len() == 1 {
			var own value.Value
			url, own = entry.At(0)
			value.Merge(options, r.options(own, listed.Origin(i)), false)
		}
		roots = append(roots, r.remote(value.Str(url), options, cmp.Or(listed.Origin(i), at))...)
	}
	if len(roots) > 0 {
		r.warn(at, "gitfs_remotes: branches and tags do not become environments by themselves; name them in gitfs_saltenv")
	}
	return roots
}

func (r *reader) options(listed value.Value, at value.Origin) *value.Map {
	if listed == nil {
		return nil
	}
	options, err := signature.Map(listed)
	if err != nil {
		r.faults.Add(at, "gitfs_remotes: %v", err)
	}
	return options
}

func (r *reader) remote(url string, options *value.Map, at value.Origin) (roots []string) {
	text := func(from *value.Map, key string) string {
		if v, _ := from.Get(key); v != nil {
			return value.Text(v, from.Origin(key))
		}
		return ""
	}
	add := func(env, rev string, own *value.Map) {
		root := gitroot.Root{URL: url, Rev: rev, Dir: strings.Trim(cmp.Or(text(own, "root"), text(options, "root")), "/")}
		if _, err := gitroot.Parse(root.String()); err != nil {
			r.faults.Add(at, "%v", err)
		} else if mountpoint := cmp.Or(text(own, "mountpoint"), text(options, "mountpoint")); strings.Trim(strings.TrimPrefix(mountpoint, "salt:"), "/") != "" {
			r.warn(at, "%s is left out, as a mountpoint is not honoured; check it out at %s in a root", url, mountpoint)
		} else {
			roots = append(roots, env+"="+root.String())
		}
	}
	listed, _ := options.Get("saltenv")
	environments := cmp.Or(r.options(listed, at), value.NewMap())
	if !environments.Has("base") {
		add("base", text(options, "base"), nil)
	}
	for env, listed := range environments.All() {
		own, rev := r.options(listed, at), value.Str(env)
		if env == "base" {
			rev = text(options, "base")
		}
		add(value.Str(env), cmp.Or(text(own, "ref"), rev), own)
	}
	for _, key := range options.Keys() {
		if !slices.Contains([]value.Value{"base", "root", "mountpoint", "saltenv", "name", "update_interval"}, key) {
			r.warn(at, "gitfs_remotes: %s of %s is not honoured; your git's own settings count", key, url)
		}
	}
	return roots
}
