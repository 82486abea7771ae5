package pkg

import (
	"slices"
	"strings"
)

// database describes a manager's list of installed packages. Several drivers share rpm's.
type database struct {
	// list is the body of an sh function. It prints "STATUS NAME ARCH VERSION" for each package,
	// with tabs, after the prefix $1. The status has the form of dpkg's.
	list string
	// search is such a body too, and also tells the names that packages provide: in a further
	// column, or with providesApart in a line "provides NAME ARCH VERSION<tab>PROVIDED<tab>" for each.
	search string
	// providesApart lets grep drop the names that nobody asked for. Red Hat's kernels have 25,000 each.
	providesApart bool
	// complaint begins a line of stderr which says that the list is incomplete, whatever the exit status.
	complaint string

	// native prints the host's architecture. It and archSeparator are empty if a host has only one.
	native, archSeparator string
	// arches lists the architectures, if the separator also occurs in names.
	arches []string
	// singleArch reports whether a host of that architecture has no foreign ones.
	singleArch func(native string) bool

	compare func(a, b string) int
	// releaseMark begins the end of a version that users may leave out, if compare does not allow for that.
	releaseMark string
	// severalVersions is set if a package can be installed in more than one.
	severalVersions bool
	// keepsConfiguration is set if a removed package stays listed until it is purged.
	keepsConfiguration bool

	extension string
	// fileVersion prints the version of the package file $1, as its last word.
	fileVersion string
	// unheld is how Salt reports the opposite of "hold".
	unheld string
}

// splitArch splits "name:arch" or "name.arch".
func (d *database) splitArch(name string) (base, arch string) {
	i := strings.LastIndex(name, d.archSeparator)
	if d.archSeparator == "" || i < 0 || (d.arches != nil && !slices.Contains(d.arches, name[i+1:])) {
		return name, ""
	}
	return name[:i], name[i+1:]
}

// record is what the database knows of one package.
type record struct {
	selection, state    string // the first and last word of dpkg's status
	name, arch, version string
	provides            string // with commas
}

// parseRecord reads a line of [database.list] or [database.search].
func parseRecord(line string) (record, bool) {
	columns := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
	status := strings.Fields(columns[0])
	if len(status) == 4 && status[0] == "provides" && len(columns) > 1 {
		columns = []string{"", status[1], status[2], status[3], columns[1]}
		status = []string{"install", "ok", "installed"}
	}
	// rpm lists signing keys as if they were packages.
	if len(columns) < 4 || len(status) != 3 || columns[1] == "gpg-pubkey" {
		return record{}, false
	}
	r := record{selection: status[0], state: status[2], name: columns[1], arch: columns[2], version: strings.TrimPrefix(columns[3], "0:")}
	if len(columns) > 4 {
		r.provides = columns[4]
	}
	return r, true
}

// line is the record as [parseRecord] reads it.
func (r record) line() string {
	return strings.Join([]string{r.selection + " ok " + r.state, r.name, r.arch, r.version, r.provides}, "\t") + "\n"
}

func (r record) installed() bool {
	return r.state == "installed" || r.state == "triggers-pending" || r.state == "triggers-awaited"
}

// leftOver says that only configuration files remain.
func (r record) leftOver() bool { return r.state == "config-files" }

// broken says that an installation or removal stopped halfway.
func (r record) broken() bool {
	return r.state == "half-installed" || r.state == "unpacked" || r.state == "half-configured"
}

func (r record) present() bool { return r.installed() || r.broken() }

func (r record) held() bool { return r.selection == "hold" }

// provided returns the virtual names, without the versions that dpkg adds in parentheses.
func (r record) provided() []string {
	var names []string
	for entry := range strings.SplitSeq(r.provides, ",") {
		if name, _, _ := strings.Cut(strings.TrimSpace(entry), " "); name != "" && name != r.name {
			names = append(names, name)
		}
	}
	return names
}
