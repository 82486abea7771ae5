package result

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestMaskedButNames(t *testing.T) {
	hide := strings.NewReplacer("deploy", "#", "1.2.3-4", "#").Replace
	versions := value.MapOf("deploy", value.MapOf("old", "", "new", "1.2.3-4"))
	for _, c := range []struct {
		module  string
		changes *value.Map
		want    string
	}{
		{"pkg", versions, "deploy {'deploy': {'old': '', 'new': '1.2.3-4'}}"},
		{"module", value.MapOf("pkg.install", versions, "cmd.run", "deploy"), "# {'pkg.install': {'deploy': {'old': '', 'new': '1.2.3-4'}}, 'cmd.run': '#'}"},
		{"service", value.MapOf("deploy", true), "deploy {'deploy': True}"},
		{"user", value.MapOf("groups", value.NewList("deploy"), "fullname", "Mr deploy"), "deploy {'groups': ['deploy'], 'fullname': 'Mr #'}"},
		{"file", value.MapOf("user", "deploy", "diff", "+deploy"), "deploy {'user': 'deploy', 'diff': '+#'}"},
		{"cmd", value.MapOf("stdout", "deploy"), "# {'stdout': '#'}"},
	} {
		state := &State{Module: c.module, ID: "deploy", Name: "deploy", Comment: "deploy", Changes: c.changes}
		e, _ := Event{State: state, Names: []string{state.Label()}}.MaskedButNames(hide)
		got := e.State.Name + " " + value.Repr(e.State.Changes)
		if got != c.want || e.State.ID != e.State.Name || e.State.Comment != "#" || e.Names[0] != e.State.Label() {
			t.Errorf("%s: got %s in %+v, want %s", c.module, got, e.State, c.want)
		}
		if e, _ = (Event{State: state}).Masked(hide); strings.Contains(value.Repr(e.State.Value()), "deploy") {
			t.Errorf("%s: a secret is left in %+v", c.module, e.State)
		}
	}
}
