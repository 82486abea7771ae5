package pkgrepo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/packager"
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

// section is a repository in a .repo file, with the text around it.
type section struct {
	path          string
	before, after string
	lines         []string // from the heading to the last setting
}

func (s sources) findSection(id string) (section, bool) {
	isHeading := func(line string) bool { return strings.HasPrefix(line, "[") }
	for _, f := range s.files {
		lines := slices.Collect(strings.Lines(terminated(f.text)))
		first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "["+id+"]" })
		if first < 0 {
			continue
		}
		end := first + 1
		for i := end; i < len(lines) && !isHeading(lines[i]); i++ {
			if !isCommentOrBlank(lines[i]) {
				end = i + 1
			}
		}
		return section{path: f.path, before: strings.Join(lines[:first], ""), lines: slices.Clone(lines[first:end]), after: strings.Join(lines[end:], "")}, true
	}
	return section{}, false
}

// isCommentOrBlank reports a comment or a blank line.
func isCommentOrBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == ';'
}

func (s section) file() file {
	return file{path: s.path, text: s.before + strings.Join(s.lines, "") + s.after}
}

// find returns a setting's value and its lines, of which those after the first are indented.
func (s section) find(key string) (content string, first, end int) {
	for first, line := range s.lines {
		name, content, isSetting := strings.Cut(line, "=")
		if !isSetting || strings.TrimRight(name, " \t") != key {
			continue
		}
		end := first + 1
		for ; end < len(s.lines) && !isCommentOrBlank(s.lines[end]) && strings.ContainsAny(s.lines[end][:1], " \t"); end++ {
			content += s.lines[end]
		}
		return strings.Join(strings.Fields(content), " "), first, end
	}
	return "", len(s.lines), len(s.lines)
}

// set gives a setting a value, or removes it for "". It notes a difference in changes.
func (s *section) set(key, content string, changes *value.Map) {
	old, first, end := s.find(key)
	if words := strings.Fields(content); sameSetting(old, strings.Join(words, " ")) {
		return
	} else if len(words) == 0 {
		s.lines = slices.Delete(s.lines, first, end)
	} else {
		s.lines = slices.Replace(s.lines, first, end, key+"="+strings.ReplaceAll(strings.TrimSpace(content), "\n", "\n ")+"\n")
	}
	if strings.HasSuffix(key, "password") {
		changes.Set(key, "changed")
	} else {
		changes.Set(key, change(orNone(old), orNone(content)))
	}
}

func orNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return text
}

func sameSetting(a, b string) bool {
	x, xErr := signature.Bool(a)
	y, yErr := signature.Bool(b)
	return a == b || (a != "" && b != "" && xErr == nil && yErr == nil && x == y)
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
func (a managedArgs) settings(manager string) *value.Map {
	settings := value.MapOf("name", cmp.Or(a.HumanName, a.Name), "enabled", settingText(a.enabled(), value.Origin{}))
	for key, setting := range a.Settings.All() {
		text := settingText(setting, a.Settings.Origin(key))
		if key == "url" {
			key = "baseurl"
		}
		settings.Set(key, text)
	}
	if manager == packager.Zypper && a.Refresh != nil {
		settings.Set("autorefresh", settingText(*a.Refresh, value.Origin{}))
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

func (s sources) configureSection(args managedArgs) (edit, error) {
	repo, found := s.findSection(args.Name)
	if !found {
		if !repoID.MatchString(args.Name) {
			return edit{}, fmt.Errorf("'%s' cannot be a repository's ID for %s", args.Name, s.manager)
		}
		repo = s.newSection(args)
	}
	e := edit{changes: value.NewMap()}
	for key, content := range args.settings(s.manager).All() {
		repo.set(value.Str(key), value.Str(content), e.changes)
	}
	for _, remark := range args.Comments {
		if line := "#" + strings.TrimPrefix(strings.TrimSpace(remark), "#") + "\n"; !strings.Contains(repo.file().text, line) {
			repo.lines = append(repo.lines, line)
			e.changes.Set("comments", value.Strings(args.Comments))
		}
	}
	if !slices.ContainsFunc(addresses, func(key string) bool { content, _, _ := repo.find(key); return content != "" }) {
		return edit{}, fmt.Errorf("the repository '%s' needs one of baseurl, mirrorlist and metalink", args.Name)
	}
	if !found {
		e.changes = value.MapOf("repo", args.Name)
	}
	if s.manager == packager.Zypper && args.GPGAutoImport {
		e.script = "ZYPP_LOCK_TIMEOUT=600 zypper --non-interactive --gpg-auto-import-keys refresh " + shell.Quote(args.Name)
	}
	e.write = []file{repo.file()}
	return e, nil
}

// newSection starts a repository in the file that is named after it.
func (s sources) newSection(args managedArgs) section {
	repo := section{path: "/etc/yum.repos.d/" + args.Name + ".repo", lines: []string{"[" + args.Name + "]\n"}}
	if s.manager == packager.Zypper {
		repo.path = "/etc/zypp/repos.d/" + args.Name + ".repo"
	}
	if i := slices.IndexFunc(s.files, func(f file) bool { return f.path == repo.path }); i >= 0 {
		repo.before = terminated(s.files[i].text) + "\n"
	}
	return repo
}

func (s sources) removeSection(id string) (e edit) {
	if repo, found := s.findSection(id); found {
		repo.lines = nil
		e.leave(repo.file(), id)
	}
	return e
}
