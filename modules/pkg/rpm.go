package pkg

import (
	"strings"

	"github.com/sshplan/sshplan/modules/internal/packager"
)

const (
	rpmQuery   = "rpm -qa --nodigest --nosignature --qf "
	rpmVersion = `%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}`
	rpmFields  = `install ok installed\t%{NAME}\t%{ARCH}\t` + rpmVersion + `\n`
	// In a list, "=" repeats a tag that has only one value. Signing keys have no architecture.
	rpmProvides = `%|ARCH?{[provides %{=NAME} %{=ARCH} %|EPOCH?{%{=EPOCH}:}|%{=VERSION}-%{=RELEASE}\t%{PROVIDENAME}\t\n]}|`
)

// rpm is the database of dnf, yum and zypper.
var rpm = &database{
	list:          rpmQuery + `"$1"'` + rpmFields + `'`,
	search:        rpmQuery + `'` + rpmFields + rpmProvides + `'`,
	providesApart: true,
	complaint:     "error: ",
	native:        "uname -m",
	archSeparator: ".",
	arches:        []string{"noarch", "x86_64", "i686", "i586", "i386", "aarch64", "armv7hl", "ppc64le", "ppc64", "ppc", "s390x", "s390", "riscv64"},
	// On a 32-bit host, the architectures are spelt in several ways and none is foreign.
	singleArch:      func(native string) bool { return strings.HasPrefix(native, "arm") || strings.HasSuffix(native, "86") },
	compare:         packager.CompareRPM,
	severalVersions: true,
	extension:       ".rpm",
	fileVersion:     "rpm -qp --nosignature --qf '" + rpmVersion + `' "$1"`,
}
