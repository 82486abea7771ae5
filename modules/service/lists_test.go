package service_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
)

func testLists(t *testing.T, p *plantest.Project) {
	// The tests that follow need the service stopped and disabled.
	for _, state := range []string{"service.running: [enable: true]", "service.dead: [enable: false]"} {
		up := strings.HasPrefix(state, "service.running")
		p.Apply("app: {" + state + "}")
		for function, want := range map[string]bool{"service.get_running": up, "service.get_enabled": up, "service.get_disabled": !up} {
			names, status := p.Exec(function)
			if list, isList := names.(*value.List); status != 0 || !isList || slices.Contains(list.Items, "app") != want {
				t.Errorf("after %s, %s gave %s", state, function, value.Repr(names))
			}
		}
	}
}
