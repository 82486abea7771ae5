package pkg

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

func TestTriesForALockDoNotDependOnTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &system{driver: apt{}, call: &modules.Call{Log: func(modules.LogLevel, string) {}}}
		for _, each := range []time.Duration{0, time.Minute} {
			var names []string
			_, err := s.whileLocked(t.Context(), "install", lockArgs{LockTimeout: time.Second}, func(name string) (modules.Output, error) {
				time.Sleep(each)
				names = append(names, name)
				return modules.Output{Status: 100, Stderr: "E: Could not get lock"}, nil
			})
			if want := []string{"install", "install-2", "install-3", "install-4"}; err == nil || !slices.Equal(names, want) {
				t.Errorf("with tries of %v: got %q and %v, want %q and an error", each, names, err, want)
			}
		}
	})
}

func TestOfferKindsKeepTheirNames(t *testing.T) {
	o := options{FromRepo: "r", SkipVerify: true, Exclude: []string{"x"}, SetOpt: []string{"a=b"}, DisableExcludes: "all", UpdateHolds: new(true)}
	for program, want := range map[platform.Packager]string{
		"apt-get": `pkg.offers apt-cache -q -o 'APT::Cmd::Pattern-Only=true' -o 'APT::Default-Release=r' policy`,
		"dnf": `pkg.offers list=$(timeout 600 dnf -y -q '--disablerepo=*' '--enablerepo=r' '--disableexcludes=all' '--exclude=x' '--setopt=a=b' --nogpgcheck list --showduplicates 2>&1)` +
			` || case $list in *'No matching '[Pp]ackages*) list=;; *) printf '%s\n' "$list" >&2; exit 1;; esac` + "\n" + `printf '%s\n' "$list"`,
		"yum": `pkg.offers list=$(timeout 600 yum -y -q '--disablerepo=*' '--enablerepo=r' '--disableexcludes=all' '--exclude=x' '--setopt=a=b' --nogpgcheck list --showduplicates 2>&1)` +
			` || case $list in *'No matching '[Pp]ackages*) list=;; *) printf '%s\n' "$list" >&2; exit 1;; esac` + "\n" + `printf '%s\n' "$list"`,
		"zypper": `pkg.offers ZYPP_LOCK_TIMEOUT=120 zypper --non-interactive --no-refresh --no-gpg-checks --xmlout search --repo r --details --match-exact --type package` +
			` || case $? in 10[046]) ;; *) exit 1;; esac`,
	} {
		s := &system{driver: drivers[program]}
		if got := s.offerProbes([]string{"a"}, o)[0].Kind.Name; got != want {
			t.Errorf("stored jobs find their answers under\n%s\nand would not resume with\n%s", want, got)
		}
	}
}
