package pkg_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func testDescriptions(t *testing.T, r rig) {
	r.Apply("demo-lib: pkg.installed")
	owners, _ := r.Exec("pkg.owner", "/usr/share/demo-lib/version", "/no/such")
	if want := "{'/usr/share/demo-lib/version': 'demo-lib', '/no/such': ''}"; value.Repr(owners) != want {
		t.Errorf("the owners are %s", value.Repr(owners))
	}
	info, status := r.Exec("pkg.info_installed", "demo-lib", "no-such", "failhard=False")
	if strings.Contains(value.Str(info), "is not available with") {
		return
	}
	name, _ := value.Traverse(info, "demo-lib:name", ":")
	installed, _ := value.Traverse(info, "demo-lib:install_date_time_t", ":")
	if status != 0 || name != "demo-lib" || value.TypeName(installed) != "int" || info.(*value.Map).Len() != 1 {
		t.Errorf("the description is %s", value.Repr(info))
	}
	if complaint, status := r.Exec("pkg.info_installed", "no-such"); status == 0 || !strings.Contains(value.Str(complaint), "no-such") {
		t.Errorf("an unknown package gave %v", complaint)
	}
}
