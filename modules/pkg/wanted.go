package pkg

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// wanted is a package as a user named it.
type wanted struct {
	name    string
	version string // "", "latest", or conditions such as ">=1.0, <2"
	source  string // the URL or path of a package file
}

const latestVersion = "latest"

// String is the form that Salt's comments use.
func (w wanted) String() string {
	if w.version == "" || w.source != "" {
		return w.name
	}
	if strings.ContainsAny(w.version[:1], "<>=!") {
		return w.name + w.version
	}
	return w.name + "=" + w.version
}

// wantedList is a list of names and of "name: version".
type wantedList struct {
	given   bool // even if empty
	entries []wanted
}

func (l *wantedList) DecodeArg(v value.Value, at value.Origin) error {
	l.given = true
	switch v := v.(type) {
	case nil:
		return errors.New("the list has an empty item")
	case *value.List:
		for i, entry := range v.Items {
			if err := l.DecodeArg(entry, v.Origin(i)); err != nil {
				return err
			}
		}
	case *value.Map:
		for name, version := range v.All() {
			text, err := signature.Text(version, v.Origin(name))
			if err != nil {
				return err
			}
			if version == nil {
				text = ""
			}
			l.entries = append(l.entries, wanted{name: value.Text(name, v.KeyOrigin(name)), version: text})
		}
	default:
		l.entries = append(l.entries, wanted{name: value.Text(v, at)})
	}
	return nil
}

// selection is the arguments that name packages.
type selection struct {
	Name    string     `salt:"name" help:"The package, or several with commas between them. Not used if 'pkgs' or 'sources' is given."`
	Version string     `salt:"version" help:"Its version: exact, with wildcards (1.2*), conditions (>=1.2, <2) or 'latest'."`
	Pkgs    wantedList `salt:"pkgs" help:"Several packages, in one transaction: a list of names and of 'name: version'."`
}

// packages returns what was named. An empty 'pkgs' names nothing.
func (s selection) packages() []wanted {
	list := slices.Clone(s.Pkgs.entries)
	if !s.Pkgs.given && s.Name != "" {
		for name := range strings.SplitSeq(s.Name, ",") {
			list = append(list, wanted{name: strings.TrimSpace(name), version: s.Version})
		}
	}
	for i, w := range list {
		if name, version, pinned := strings.Cut(w.name, "="); pinned && w.version == "" {
			list[i] = wanted{name: name, version: version}
		}
	}
	return list
}

func (s selection) Validate() error {
	for _, w := range s.packages() {
		if _, err := parseConditions(w.version); err != nil {
			return err
		}
	}
	return checkNames(namesOf(s.packages()))
}

// checkNames refuses what a manager would take for an option, a pattern or an order to remove.
func checkNames(names []string) error {
	const longest = 255
	for _, name := range names {
		if name == "" || len(name) > longest || strings.ContainsAny(name[:1], "-+!~?^ ") || strings.HasSuffix(name, "-") || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%.80q is not a package's name", name)
		}
	}
	return nil
}

func namesOf(list []wanted) []string {
	names := make([]string, len(list))
	for i, w := range list {
		names[i] = w.name
	}
	return names
}

func describe(list []wanted) string {
	texts := make([]string, len(list))
	for i, w := range list {
		texts[i] = w.String()
	}
	return strings.Join(texts, ", ")
}

// only returns the items that pass a test, in a slice of their own.
func only[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}
