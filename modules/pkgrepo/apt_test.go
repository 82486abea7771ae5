package pkgrepo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

const aSources = "/etc/apt/sources.list.d/a.sources"

func aptHost(text string) sources {
	return sources{manager: platform.Apt, arch: "amd64", files: []file{{aSources, text}}}
}

// after returns the host as an edit leaves it.
func (s sources) after(e edit) sources {
	s.files = slices.Clone(s.files)
	if e.changes.Len() == 0 {
		return s
	}
	for _, f := range e.write {
		if i := slices.IndexFunc(s.files, func(old file) bool { return old.path == f.path }); i >= 0 {
			s.files[i] = f
		} else {
			s.files = append(s.files, f)
		}
	}
	s.files = slices.DeleteFunc(s.files, func(f file) bool { return slices.Contains(e.remove, f.path) })
	return s
}

func (s sources) manageApt(args managedArgs) (edit, error) {
	a, err := s.newAptEdit(args)
	if err == nil {
		err = a.place()
	}
	if err != nil {
		return edit{}, err
	}
	return a.finish(), nil
}

func named(name string) managedArgs { return managedArgs{repoArgs: repoArgs{Name: name}} }

// lines writes a file with "|" for its line breaks.
func lines(text string) string { return strings.ReplaceAll(text, "|", "\n") }

func TestStanzasAreEdited(t *testing.T) {
	const plain = "Types: deb|URIs: file:/a|Suites: s|Components: main|"
	for _, c := range []struct{ what, before, name, after, changed string }{
		{"in use", "types:deb-src deb|URIS : file:///a/|# Remark|Suites: r| s|Components: contrib main|Signed-By: /k|Architectures: i386 amd64", "deb file:/a s main", "", ""},
		{"by two stanzas", plain + "|Types: deb|URIs: file:/a|Suites: s|Components: contrib|", "deb file:/a s main contrib", "", ""},
		{"off already", plain + "Enabled: 0|", "# deb file:/a s main", "", ""},
		{"switched on", "# Why|Enabled: False|" + plain, "deb file:/a s main", "# Why|Enabled: yes|" + plain, "disabled line"},
		{"the last Enabled counts", "Enabled: yes|" + plain + " |Enabled: no|", "deb file:/a s main", "Enabled: yes|" + plain + " |", "disabled line"},
		{"with Windows line endings", "Types: deb\r|URIs: file:/a\r|Suites: s\r|Components: main", "# deb file:/a s main", "Types: deb\r|URIs: file:/a\r|Suites: s\r|Components: main\r|Enabled: no\r|", "disabled line"},
		{"for another architecture", plain + "Architectures: arm64|", "deb file:/a s main", plain, "architectures line"},
		{"without the host's", plain + "Architectures-Remove: amd64|", "deb file:/a s main", plain, "line"},
		{"for named architectures", plain + "Architectures: arm64|", "deb [arch=amd64,i386] file:/a s main", plain + "Architectures: amd64 i386|", "architectures line"},
		{"a further component", plain, "deb file:/a s main contrib", strings.Replace(plain, "main", "main contrib", 1), "comps line"},
		{"one suite of two", "# Why|Types: deb|URIs: file:/a|Suites: r s|Components: main||# End|", "# deb file:/a s main",
			"# Why|Types: deb|URIs: file:/a|Suites: r|Components: main||" + plain + "Enabled: no||# End|", "disabled line"},
		{"a new key is for all types", "Types: deb deb-src|URIs: file:/a|Suites: s|Components: main|Signed-By:| " + armorBegin + "| .| x|X-Note: kept|", "deb [signed-by=/k] file:/a s main",
			"Types: deb deb-src|URIs: file:/a|Suites: s|Components: main|Signed-By: /k|X-Note: kept|", "line"},
		{"a new entry takes its suite's key", plain + "Signed-By: /k|", "deb-src file:/a s main", plain + "Signed-By: /k||Types: deb-src|URIs: file:/a|Suites: s|Components: main|Signed-By: /k|", "repo"},
		{"a new stanza", plain[:len(plain)-1], "deb [trusted=yes]\n  file:/b ./ # why\n", plain + "|# why|Types: deb|URIs: file:/b|Suites: ./|Trusted: yes|", "repo"},
	} {
		t.Run(c.what, func(t *testing.T) {
			host, args := aptHost(lines(c.before)), named(c.name)
			args.File = aSources
			e, err := host.manageApt(args)
			if err != nil {
				t.Fatal(err)
			}
			var changed []string
			for key := range e.changes.All() {
				changed = append(changed, value.Str(key))
			}
			if c.after == "" {
				c.after = c.before
			}
			if got := host.after(e).text(aSources); got != lines(c.after) || strings.Join(changed, " ") != c.changed {
				t.Errorf("got the changes %s, and\n%s", value.Repr(e.changes), got)
			}
		})
	}
}

func TestWhatAptWouldRefuseOrMisreadIsRefused(t *testing.T) {
	host := aptHost(lines("# Head||Types: deb|URIs: file:/a|Suites: s|Components: main|Signed-By: /k|"))
	host.files = append(host.files, file{mainList, "\ndeb-src [signed-by=/k] file:/a s main\ndeb file:/c s main"})
	for _, c := range []struct {
		args aptArgs
		name string
		want string
	}{
		{aptArgs{}, "deb [signed-by=/other] file:/a s contrib", "a.sources:3 has another key"},
		{aptArgs{}, "deb [signed-by=/other] file:/a s main", "sources.list:2 has another key"},
		{aptArgs{File: aSources}, "deb-src [signed-by=/k] file:/c s main", "sources.list:3 has another key"},
		{aptArgs{}, "deb [allow-insecure=yes] file:/a s main", "'allow-insecure' has no form"},
		{aptArgs{File: aSources}, "deb [allow-insecure=yes] file:/b s main", "'allow-insecure' has no form"},
		{aptArgs{}, "deb file:/b s main\ndeb-src file:/b s main", "several apt sources"},
		{aptArgs{Dist: "s main"}, "deb file:/b s main", "would misread"},
		{aptArgs{File: "/etc/apt/sources.list.d/my repo.list"}, "deb file:/b s main", "would not read"},
	} {
		args := named(c.name)
		args.aptArgs = c.args
		if _, err := host.manageApt(args); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestARepositoryInBothForms(t *testing.T) {
	host := aptHost(lines("Types: deb|URIs: file:/a|Suites: s|Components: main|"))
	host.files = append(host.files, file{mainList, "deb [arch=arm64] file:/a s main contrib\n"})
	for name, want := range map[string]string{
		"deb file:/a s main":         "map[deb file:/a s contrib: arm64; deb file:/a s main: arm64; ;]",
		"deb file:/a s main contrib": "map[deb file:/a s contrib: arm64; ; deb file:/a s main: arm64; ;]",
		"# deb file:/a s main":       "map[]",
	} {
		if e, err := host.manageApt(named(name)); err != nil || fmt.Sprint(host.after(e).fetched()) != want {
			t.Errorf("%s: got %v and %v", name, host.after(e).fetched(), err)
		}
	}
}

func TestCleanFileLeavesTheEntryAlone(t *testing.T) {
	host := aptHost(lines("Types: deb|URIs: file:/a file:/b|Suites: s|Components: main|Enabled: no|"))
	for target, want := range map[string]string{
		aSources: "[{" + aSources + " Types: deb|URIs: file:/a|Suites: s|Components: main|}]",
		mainList: "[{" + aSources + " Types: deb|URIs: file:/b|Suites: s|Components: main|Enabled: no|} {" + mainList + " deb file:/a s main|}]",
	} {
		args := named("deb file:/a s main")
		args.File, args.CleanFile = target, true
		if e, err := host.manageApt(args); err != nil || fmt.Sprint(host.after(e).files) != lines(want) {
			t.Errorf("%s: got %v and %v", target, host.after(e).files, err)
		}
	}
}

func TestAStoredAnswerOfTheFirstReleaseLeadsToTheSameFile(t *testing.T) {
	host := aptHost(lines("Types: deb|URIs: file:/a|Suites: s|Components: main|Enabled: no|"))
	host.arch = ""
	if e, err := host.manageApt(named("deb file:/a s main")); err != nil || len(e.write) != 1 || e.write[0].path != mainList {
		t.Errorf("got %v and %v", e.write, err)
	}
}

func TestABrokenStanzaIsNamed(t *testing.T) {
	e, err := aptHost(lines("# Only a comment||Types: deb|URI: file:/a|Suites: s|")).manageApt(named("deb file:/b s main"))
	if want := aSources + ":3: apt cannot read this stanza: it has no field URIs"; err != nil || !slices.Equal(e.warnings, []string{want}) {
		t.Errorf("got %q and %v", e.warnings, err)
	}
}

func TestADisabledPPAIsNotInUse(t *testing.T) {
	const ppa = "Types: deb|URIs: https://ppa.launchpadcontent.net/o/n/ubuntu/|Suites: s|Components: main|"
	if !aptHost(lines(ppa)).usesPPA("o/n") || aptHost(lines(ppa+"Enabled: No")).usesPPA("o/n") || aptHost(lines(ppa)).usesPPA("o/") {
		t.Error("a PPA was misread")
	}
}

// fetched returns what apt would fetch, as "TYPE URI SUITE COMPONENT", and the key and architectures for each.
func (s sources) fetched() map[string]string {
	all := map[string]string{}
	add := func(e entry) {
		for _, component := range e.components {
			if !e.disabled {
				all[strings.Join([]string{e.kind, plainURI(e.uri), e.suite, component}, " ")] += e.option("signed-by") + " " + e.option("arch") + ";"
			}
		}
	}
	for l := range s.listed() {
		add(l.entry)
	}
	for _, stanza := range s.stanzaFiles().all() {
		for _, kind := range stanza.words("Types") {
			for _, uri := range stanza.words("URIs") {
				for _, suite := range stanza.words("Suites") {
					add(stanza.entry(entry{kind: kind, uri: uri, suite: suite}))
				}
			}
		}
	}
	return all
}

func someOf(t *rapid.T, words ...string) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(words), 1, len(words), rapid.ID).Draw(t, "words")
}

func oneOf(t *rapid.T, words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }

func drawStanzas(t *rapid.T) string {
	var text strings.Builder
	for range rapid.IntRange(0, 3).Draw(t, "stanzas") {
		list := func(words ...string) string {
			return strings.Join(someOf(t, words...), oneOf(t, " ", "\n ", "\n# Inside\n\t")) + "\n"
		}
		fields := []string{
			"Types: " + list("deb", "deb-src"), "uris:" + list("file:/a", "file:/b"), "Suites: " + list("r", "s"), "Components: " + list("main", "contrib", "extra"),
			oneOf(t, "", "", "Enabled: yes\n", "Enabled: No\n"), oneOf(t, "", "", "Architectures: arm64\n", "Architectures: amd64\n"), oneOf(t, "", "# Remark\n"),
		}
		text.WriteString(strings.Join(rapid.Permutation(fields).Draw(t, "fields"), "") + oneOf(t, "\n", "\n\n", "\n# Between\n\n"))
	}
	return strings.ReplaceAll(text.String(), "\n", oneOf(t, "\n", "\r\n"))
}

func TestAnEditChangesItsEntryAndNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := aptHost(drawStanzas(t))
		source, components := oneOf(t, "deb", "deb-src")+" %s"+oneOf(t, "file:/a", "file:/b")+" "+oneOf(t, "r", "s")+" ", someOf(t, "main", "contrib", "extra")
		goal := oneOf(t, "enabled", "for i386", "disabled", "absent")
		args := named(fmt.Sprintf(source, map[string]string{"for i386": "[arch=i386] "}[goal]) + strings.Join(components, " "))
		args.File, args.Disabled = oneOf(t, aSources, mainList), new(goal == "disabled")
		run := func(s sources) edit {
			e, err := s.manageApt(args)
			if goal == "absent" {
				e, err = s.removeApt(args.Name)
			}
			if err != nil {
				t.Fatal(err)
			}
			return e
		}
		edited := host.after(run(host))
		before, after := host.fetched(), edited.fetched()
		for _, component := range components {
			key := fmt.Sprintf(source, "") + component
			want := map[string][]string{"enabled": {" ;", " amd64;"}, "for i386": {" i386;"}}[goal]
			if goal == "enabled" && strings.HasPrefix(key, "deb-src") {
				want = []string{";"}
			}
			if has := slices.ContainsFunc(want, func(w string) bool { return strings.Contains(after[key], w) }); has != (want != nil) || (want == nil && after[key] != "") {
				t.Fatalf("%s is fetched as %q from %q", key, after[key], edited.files)
			}
			if strings.Count(after[key], ";") > max(strings.Count(before[key], ";"), 1) {
				t.Fatalf("%s is now there twice in %q", key, edited.files)
			}
			delete(before, key)
			delete(after, key)
		}
		if !maps.Equal(before, after) {
			t.Fatalf("other entries changed from %v to %v, in %q", before, after, edited.files)
		}
		if was, is := strings.Count(host.text(aSources), "#"), strings.Count(edited.text(aSources), "#"); is != was {
			t.Fatalf("%d comments became %d", was, is)
		}
		if again := run(edited); again.changes.Len() > 0 || len(again.warnings) > 0 {
			t.Fatalf("%q is changed again: %s %q", edited.files, value.Repr(again.changes), again.warnings)
		}
	})
}

func FuzzStanzas(f *testing.F) {
	f.Add("# Why\nTypes: deb deb-src\nURIs: file:/a\n file:/b\nSuites: s\nComponents: main x\nEnabled: no\n\n\nTypes: deb\r\n \n")
	f.Fuzz(func(t *testing.T, text string) {
		if got := formatStanzas(parseStanzas(text)); got != terminated(text) {
			t.Fatalf("it was rewritten as %q", got)
		}
		host, args := aptHost(text), named("deb file:/a s main")
		if e, err := host.manageApt(args); err == nil && host.after(e).fetched()["deb file:/a s main"] == "" {
			t.Errorf("it is not in %q", host.after(e).files)
		}
		if e, err := host.removeApt(args.Name); err != nil || host.after(e).fetched()["deb file:/a s main"] != "" {
			t.Errorf("it is still in %q: %v", host.after(e).files, err)
		}
	})
}
