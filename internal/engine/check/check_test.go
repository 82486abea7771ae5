package check_test

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/tests/enginetest"
)

func TestFaultsAreToldApartByTheirCodes(t *testing.T) {
	for name, c := range map[string]struct{ states, want string }{
		"a sound file":                     {"a: test.nop", "[] 0"},
		"an unknown argument":              {"a: {cmd.run: [name: x, unles: y]}", "[unknown_argument:1] 0"},
		"a missing include":                {"include: ['absent*']", "[no_such_sls:1] 0"},
		"a missing key":                    {"\na: {{ {}.absent }}", "[missing_attribute:2] 0"},
		"a grain that a host may have":     {"a: {{ grains.os }}{{ grains.rack }}", "[] 2"},
		"a fault that only sounds like it": {"{{ grains.os }}{{ raise('has no attribute') }}", "[:1] 1"},
	} {
		r := enginetest.New(t)
		r.Write("site.yaml", "all: {salt.state: [tgt: web1, sls: main]}")
		r.Write("main.sls", c.states)
		checked, err := check.File(t.Context(), r.Project(project.Request{Command: project.CommandRun, Subject: "site"}), check.AsGuessed)
		if err != nil {
			t.Fatal(err)
		}
		faults := []string{}
		for _, fault := range checked.Faults {
			faults = append(faults, fmt.Sprintf("%s:%d", fault.Code, fault.At.Line))
		}
		enginetest.Equal(t, name, fmt.Sprint(faults, len(checked.Notes)), c.want)
	}
}
