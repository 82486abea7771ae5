package pkg

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules/internal/packager"
)

// database describes dpkg or rpm.
type database struct {
	// query takes a format. With fields it prints the columns of a [record], and provides adds the last one.
	query, fields, provides string
	archSeparator           string
	compare                 func(a, b string) int
	extension               string
	// fileVersion takes the path of a package file.
	fileVersion string
	// unheld is how Salt reports the opposite of "hold".
	unheld string
}

const rpmVersion = `%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}`

var dpkg = &database{
	query:         "dpkg-query -W -f",
	fields:        `${Status}\t${Package}\t${Architecture}\t${Version}`,
	provides:      `\t${Provides}`,
	archSeparator: ":",
	compare:       packager.CompareDebian,
	extension:     ".deb",
	fileVersion:   `dpkg-deb -W --showformat='${Version}'`,
	unheld:        "install",
}

var rpm = &database{
	query:         "rpm -qa --nodigest --nosignature --qf",
	fields:        `install ok installed\t%{NAME}\t%{ARCH}\t` + rpmVersion,
	provides:      `\t[%{PROVIDENAME},]`,
	archSeparator: ".",
	compare:       packager.CompareRPM,
	extension:     ".rpm",
	fileVersion:   "rpm -qp --nosignature --qf '" + rpmVersion + "'",
}

var rpmArches = []string{"noarch", "x86_64", "i686", "i586", "i386", "aarch64", "armv7hl", "ppc64le", "ppc64", "ppc", "s390x", "s390", "riscv64"}

// splitArch splits "name:arch" or "name.arch".
func (d *database) splitArch(name string) (base, arch string) {
	i := strings.LastIndex(name, d.archSeparator)
	if i < 0 || (d == rpm && !slices.Contains(rpmArches, name[i+1:])) {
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

func parseRecord(line string) (record, bool) {
	columns := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
	status := strings.Fields(columns[0])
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
