package pkgrepo

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// knownSettings are the keys of a .repo file's section.
var knownSettings = strings.Fields(`autorefresh bandwidth baseurl cost countme deltarpm enabled_metadata enablegroups exclude excludepkgs
	failovermethod fastestmirror gpgcakey gpgcheck gpgkey http_caching includepkgs ip_resolve keepalive keepcache keeppackages localpkg_gpgcheck
	metadata_expire metalink minrate mirrorlist mirrorlist_expire module_hotfixes password path pkg_gpgcheck priority protect proxy proxy_password
	proxy_username repo_gpgcheck retries skip_if_unavailable sslcacert sslclientcert sslclientkey sslverify throttle type url username`)

var (
	repoID    = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:+ -]*$`)
	addresses = []string{"baseurl", "mirrorlist", "metalink"}
)

// booleans are the spellings that dnf, yum and zypper all know.
var booleans = map[string]string{"yes": "1", "true": "1", "on": "1", "no": "0", "false": "0", "off": "0"}

func sameSetting(a, b string) bool {
	plain := func(text string) string {
		return cmp.Or(booleans[strings.ToLower(text)], strings.Join(strings.Fields(text), " "))
	}
	return plain(a) == plain(b)
}

func settingText(v value.Value, at value.Origin) string {
	switch v {
	case nil:
		return ""
	case true:
		return "1"
	case false:
		return "0"
	}
	texts, _ := signature.Strings(v, at)
	return strings.Join(texts, "\n")
}

// settings returns the wanted keys and values, in order.
func (a managedArgs) settings(manager platform.Packager) *value.Map {
	settings := value.MapOf("name", cmp.Or(a.HumanName, a.Name), "enabled", settingText(a.enabled(), value.Origin{}))
	for key, setting := range a.Settings.All() {
		text := settingText(setting, a.Settings.Origin(key))
		if key == "url" {
			key = "baseurl"
		}
		settings.Set(key, text)
	}
	if refresh := cmp.Or(a.Refresh, a.RefreshDB); manager == platform.Zypper && refresh != nil {
		settings.Set("autorefresh", settingText(*refresh, value.Origin{}))
	}
	// One kind of address replaces the others, as in Salt's mod_repo.
	if slices.ContainsFunc(addresses, func(key string) bool { return settings.Has(key) }) {
		for _, key := range addresses {
			if !settings.Has(key) {
				settings.Set(key, "")
			}
		}
	}
	return settings
}

// repoFiles returns the files that define repositories, in the order in which the manager reads them.
func (s sources) repoFiles() (files []*repoFile) {
	for _, f := range s.files {
		if !isOverride(f.path) {
			files = append(files, parseRepoFile(f, s.manager == platform.Zypper))
		}
	}
	return files
}

// findSection returns the file that defines a repository. Of several, the managers take the first.
func (s sources) findSection(id string) *repoFile {
	for _, f := range s.repoFiles() {
		if f.has(id) {
			return f
		}
	}
	return nil
}

// newSection starts a repository in the file that is named after it.
func (s sources) newSection(id string) (*repoFile, error) {
	if !repoID.MatchString(id) {
		return nil, fmt.Errorf("'%s' cannot be a repository's ID for %s", id, s.manager)
	}
	folder := "/etc/yum.repos.d"
	if s.manager == platform.Zypper {
		folder = "/etc/zypp/repos.d"
	} else if len(s.folders) > 0 && !slices.ContainsFunc(s.folders, func(read string) bool { return path.Clean(read) == folder }) {
		folder = s.folders[0]
	}
	name := folder + "/" + id + ".repo"
	f := parseRepoFile(file{path: name, text: s.text(name)}, s.manager == platform.Zypper)
	f.add(id)
	return f, nil
}

// isMain reports the section that holds dnf's own settings.
func (s sources) isMain(id string) bool { return id == "main" && s.manager != platform.Zypper }

func (s sources) configureSection(args managedArgs) (e edit, err error) {
	if s.isMain(args.Name) {
		return edit{}, fmt.Errorf("'main' cannot be a repository's ID for %s", s.manager)
	}
	repo := repository{id: args.Name, own: s.findSection(args.Name), overrides: s.overrides()}
	isNew := repo.own == nil
	if isNew {
		if repo.own, err = s.newSection(args.Name); err != nil {
			return edit{}, err
		}
	}
	e.changes = value.NewMap()
	if s.manager == platform.Zypper && repo.own.dropCarriageReturns() { // with which zypper refuses all work
		e.changes.Set("line_endings", change("CRLF", "LF"))
	}
	for name, setting := range args.settings(s.manager).All() {
		key, content := value.Str(name), value.Str(setting)
		if isNew {
			repo.own.set(repo.id, key, content)
		}
		old := repo.get(key)
		if sameSetting(old, content) {
			continue
		}
		if err := repo.set(key, content); err != nil {
			return edit{}, err
		}
		if strings.HasSuffix(key, "password") {
			e.changes.Set(key, "changed")
		} else {
			e.changes.Set(key, change(value.OrNone(old), value.OrNone(content)))
		}
	}
	for _, remark := range args.Comments {
		if repo.comment("#" + strings.TrimPrefix(strings.TrimSpace(remark), "#")) {
			e.changes.Set("comments", value.Strings(args.Comments))
		}
	}
	if !slices.ContainsFunc(addresses, func(key string) bool { return repo.get(key) != "" }) {
		return edit{}, fmt.Errorf("the repository '%s' needs one of baseurl, mirrorlist and metalink", args.Name)
	}
	if isNew {
		e.changes = value.MapOf("repo", args.Name)
	}
	if s.manager == platform.Zypper && args.GPGAutoImport {
		e.script = "ZYPP_LOCK_TIMEOUT=600 zypper --non-interactive --gpg-auto-import-keys refresh " + shell.Quote(args.Name)
		e.lasting = "the import of the key of " + args.Name + " into rpm's database"
	}
	for _, f := range append([]*repoFile{repo.own}, repo.overrides...) {
		if f.edited {
			e.write = append(e.write, f.file())
		}
	}
	return e, nil
}

// removeSection takes a repository out of every file, as one that came later would otherwise take its place.
func (s sources) removeSection(id string) (e edit, err error) {
	for _, f := range s.repoFiles() {
		if !f.has(id) || s.isMain(id) {
			continue
		}
		if isVendors(f.path) {
			return edit{}, fmt.Errorf("the repository '%s' is in %s, which belongs to a package: remove that, or use pkgrepo.managed with 'enabled: false'", id, f.path)
		}
		f.remove(id)
		e.leave(f.file())
		e.changes = value.MapOf("repo", id)
	}
	return e, nil
}
