package e2e

import (
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestAGuardThatCannotStartSkipsItsState(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	const text = `
a: {cmd.run: [name: make, cwd: /not/yet, unless: test -f built]}
b: {cmd.run: [name: make, runas: not-yet, onlyif: 'true']}
c: {cmd.run: [name: 'true', require: [a, b]]}`
	r.equal("under --test", course(r.Apply(text, "--test")), "a b c?")
	states := r.Apply(text)
	r.equal("for real", course(states), "a b c+")
	r.says(states["a"].Comment, "unless condition is true", "/not/yet")
}

func TestGuardsDoNotRunInNologin(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.equal("results", course(r.Apply(`
a: {test.succeed_with_changes: [shell: /sbin/nologin, onlyif: 'true']}
b: {test.succeed_with_changes: [shell: /sbin/nologin, unless: 'true']}`)), "a+ b")
}
