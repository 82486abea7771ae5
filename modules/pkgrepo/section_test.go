package pkgrepo

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

const aRepo = "/etc/yum.repos.d/a.repo"

func TestSectionsAreEdited(t *testing.T) {
	const (
		right   = "[a]|name=a|enabled=1|baseurl=file:/a|"
		vendors = "/usr/share/dnf5/repos.override.d/"
		ours    = overrideFolder + "/"
	)
	for _, c := range []struct {
		what    string
		manager platform.Packager
		files   []file
		want    string // the files that are written, or the error
	}{
		{"a heading with a comment", platform.Dnf, []file{{aRepo, "\ufeff[a] # ours|name = a|enabled=True|baseurl=file:/a"}}, "[]"},
		{"the last value counts", platform.Dnf, []file{{aRepo, right + "[b]|[a]|enabled=0|"}}, "[{" + aRepo + " [a]|name=a|baseurl=file:/a|[b]|[a]|enabled=1|}]"},
		{"the first file counts", platform.Dnf, []file{{"/etc/dnf/dnf.conf", "[main]|" + right}, {aRepo, "[a]|enabled=0|"}}, "[]"},
		{"Windows line endings", platform.Dnf, []file{{aRepo, "[a]\r|baseurl=file:/a\r|"}}, "[{" + aRepo + " [a]\r|baseurl=file:/a\r|name=a\r|enabled=1\r|}]"},
		{"zypper cannot read those", platform.Zypper, []file{{aRepo, strings.ReplaceAll(right, "|", "\r|")}}, "[{" + aRepo + " " + right + "}]"},
		{"zypper reads indented settings", platform.Zypper, []file{{aRepo, right + "  enabled=0|"}}, "[{" + aRepo + " [a]|name=a|baseurl=file:/a|enabled=1|}]"},
		{"zypper adds up addresses", platform.Zypper, []file{{aRepo, "[a]|name=a|enabled=1|baseurl=file:/b|file:/c?x=y|baseurl=file:/a|"}}, "[{" + aRepo + " " + right + "}]"},
		{"an override of its own", platform.Dnf5, []file{{aRepo, right}, {ours + "1.repo", "[a]|enabled=0|"}}, "[{" + ours + "1.repo [a]|enabled=1|}]"},
		{"an override that is right", platform.Dnf5, []file{{aRepo, right + "enabled=0|"}, {ours + "1.repo", "[a]|enabled=1|"}}, "[]"},
		{"an override for many", platform.Dnf5, []file{{aRepo, right}, {ours + "1.repo", "[*]|enabled=0|"}}, "[{" + usersOverrides + " [a]|enabled=1|}]"},
		{"a late override for many", platform.Dnf5, []file{{aRepo, right}, {ours + "z.repo", "[*]|enabled=0|"}}, "[{" + ours + "z.repo [*]|enabled=0||[a]|enabled=1|}]"},
		{"a hidden override", platform.Dnf5, []file{{aRepo, right}, {ours + "1.repo", ""}, {vendors + "1.repo", "[a]|enabled=0|"}}, "[]"},
		{"a late override of the vendor", platform.Dnf5, []file{{aRepo, right}, {vendors + "z.repo", "[a*]|enabled=0|"}},
			"the section [a*] of " + vendors + "z.repo overrides 'enabled' of the repository 'a': change it there"},
		{"the vendor's repository", platform.Dnf5, []file{{"/usr/share/dnf5/repos.d/v.repo", "[a]|name=a|enabled=1|metalink=file:/m|"}}, "[{" + usersOverrides + " [a]|baseurl=file:/a|metalink=|}]"},
		{"a new one under an override", platform.Dnf5, []file{{vendors + "1.repo", "[*]|enabled=0|"}}, "[{" + aRepo + " " + right + "} {" + usersOverrides + " [a]|enabled=1|}]"},
	} {
		host, args := sources{manager: c.manager}, named("a")
		for _, f := range c.files {
			host.files = append(host.files, file{f.path, lines(f.text)})
		}
		args.Settings = value.MapOf("baseurl", "file:/a")
		e, err := host.configureSection(args)
		got := fmt.Sprint(e.write)
		if err != nil {
			got = err.Error()
		}
		if got != lines(c.want) {
			t.Errorf("%s: got %q", c.what, got)
		}
	}
}

// checkSetting holds one edit of a .repo file to what it must do, and what it must leave.
func checkSetting(fail func(string, ...any), text string, zypper bool) {
	host, args := sources{manager: platform.Dnf, files: []file{{aRepo, text}}}, named("a")
	if zypper {
		host.manager = platform.Zypper
	}
	args.Settings, args.Comments = value.MapOf("baseurl", value.Strings([]string{"file:/1", "file:/2?x=y"})), []string{"One", "Two"}
	others := func(s sources) (all []string) {
		for _, section := range s.repoFiles()[0].sections() {
			for _, setting := range section.settings {
				if section.id != "a" {
					all = append(all, section.id, setting.key, setting.content)
				}
			}
		}
		return all
	}
	e, err := host.configureSection(args)
	edited := host.after(e)
	if err != nil || fmt.Sprint(others(host)) != fmt.Sprint(others(edited)) {
		fail("got %q and %v", edited.files, err)
	}
	if url := edited.findSection("a").get("a", "baseurl"); url != "file:/1 file:/2?x=y" {
		fail("the address is %q in %q", url, edited.files)
	}
	if again, err := edited.configureSection(args); err != nil || again.changes.Len() > 0 {
		fail("%q is changed again: %s, %v", edited.files, value.Repr(again.changes), err)
	}
	if e, err := edited.removeSection("a"); err != nil || edited.after(e).findSection("a") != nil {
		fail("it is still in %q: %v", edited.after(e).files, err)
	}
}

func TestAnEditChangesItsSectionAndNoOther(t *testing.T) {
	line := rapid.SampledFrom([]string{"[a]", "[b]", " [a] ; why", "", "# Remark", "enabled=0", "enabled = yes", " enabled=0", "baseurl=file:/x", "\tfile:/y", "metalink=m", "name="})
	rapid.Check(t, func(t *rapid.T) {
		checkSetting(t.Fatalf, strings.Join(rapid.SliceOf(line).Draw(t, "lines"), oneOf(t, "\n", "\r\n")), rapid.Bool().Draw(t, "zypper"))
	})
}

func FuzzRepoFiles(f *testing.F) {
	f.Add("[a]\nname = a\nbaseurl=file:/1\n  file:/2\n\n# About b\n[b]\nenabled=0", true)
	f.Fuzz(func(t *testing.T, text string, zypper bool) { checkSetting(t.Fatalf, text, zypper) })
}
