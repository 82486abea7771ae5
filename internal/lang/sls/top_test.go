package sls

import (
	"errors"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestTopFiles(t *testing.T) {
	p := newProject(t, `main: test.nop
-- top.yaml --
base:
  'web*': [main]
  'db*': [missing]
  'os:Debian': [match: grain, deb, main]
-- dev/top.sls --
base: {'*': [ignored]}
dev: {'*': tool}
-- deb.sls --
deb: test.nop
-- dev/tool.sls --
tool: test.nop`)
	same(t, outline(p.compile(t)), "main; deb; tool")
	s := web1()
	s.Saltenv = "dev"
	top, err := p.Top(t.Context(), s)
	check(t, err)
	same(t, value.Repr(top), "{'dev': ['tool']}")

	if _, err := newProject(t, "-- top.sls --\nbase: {db: [main]}").Compile(t.Context(), web1(), Request{}); !errors.Is(err, ErrNoTopMatch) {
		t.Errorf("got %v", err)
	}
	_, err = newProject(t, "-- top.sls --\nbase: [main]").Compile(t.Context(), web1(), Request{})
	holds(t, err, "top.sls:1: The top file matches")
}

func TestPillar(t *testing.T) {
	p := newProject(t, `
-- pillar/top.sls --
base:
  web1: [order: 1, late]
  '*': [app, absent, ignore_missing: true]
-- pillar/app/init.sls --
include:
  - .shared
  - user: {defaults: {who: ann}, key: 'people:staff'}
  - user: {defaults: {who: bob}}
app: {id: {{ grains.id }}, ports: [80], version: 1.10}
-- pillar/app/shared.sls --
include: [app]
app: {id: lost, kept: true}
-- pillar/user.sls --
{{ who }}: here
-- pillar/late.sls --
app: {ports: [443]}`)
	const want = "{'app': {'id': 'web1', 'ports': [443], 'version': 1.1, 'kept': True}, 'people': {'staff': {'ann': 'here'}}, 'bob': 'here'}"
	for range 2 {
		pillar, err := p.Pillar(t.Context(), web1())
		check(t, err)
		same(t, value.Repr(pillar), want)
		ports, _ := value.Traverse(pillar, "app:ports", ":")
		ports.(*value.List).Append("must not reach the next host")
	}
	if holds(t, p.warnings, "init.sls:5: YAML reads 1.10"); len(p.warnings) != 1 {
		t.Errorf("warnings: %q", p.warnings)
	}
}

func TestPillarFaultsKeepSecretsOutOfTheError(t *testing.T) {
	p := newProject(t, "-- pillar/top.sls --\nbase: {'*': [a, b, secrts]}\n-- pillar/a.sls --\npw: hunter2\nx: {{ y }}\n-- pillar/b.sls --\npw: hunter2: x\n-- pillar/secrets.sls --")
	_, err := p.Pillar(t.Context(), web1())
	holds(t, err, "a.sls:2", "b.sls:1", "did you mean 'secrets'")
	holds(t, p.warnings, "pw: hunter2: x")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error shows the file: %v", err)
	}
}
