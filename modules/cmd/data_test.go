package cmd_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
)

var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"'", `"`, `\`, " ", "\n", "\t", "\r", "$(touch /tmp/expanded)", "`touch /tmp/expanded`", "$HOME", "*", "~", "-", "--", ";", "&", "|",
	"#", "!", "%s", "}", "<<", "a", "=", "é", "\x01", "\n@END\n", "\n@é", "\nEOF\n",
}), 1, 8), func(pieces []string) string { return strings.Join(pieces, "") })

// testDataStaysData sends seeded random values, folders and arguments, and has the host print them in hex.
func testDataStaysData(t *testing.T, p *plantest.Project) {
	const show = `printf '%s\0' "$VALUE" "$PWD" "$@" | od -An -v -tx1 | tr -d ' \n'`
	p.Write("show.sh", "#!/bin/sh\n"+show)
	states, wants, setup := map[string]any{}, map[string]string{}, "mkdir /srv/data\n"
	for i := range 36 {
		draw := func(n int) string { return hostile.Example(4*i + n) }
		content, folder, words := draw(0), fmt.Sprintf("/srv/data/%d%s", i, strings.ReplaceAll(draw(1), "/", "")), []string{draw(2), "", draw(3)}
		function, args := "cmd.script", []map[string]any{{"source": "salt://show.sh"}, {"args": words}}
		if i%2 == 0 {
			function, args = "cmd.run", []map[string]any{{"name": shell.Join(append([]string{"/bin/sh", "-c", show, "sh"}, words...)...)}, {"python_shell": false}}
		}
		args = append(args, map[string]any{"cwd": folder}, map[string]any{"env": map[string]string{"VALUE": content}},
			[]map[string]any{{"umask": "022"}, {"runas": "app"}, {"shell": "/bin/bash"}}[i%3])
		id := fmt.Sprint("s", i)
		states[id] = map[string]any{function: args}
		wants[id] = "0|" + hex.EncodeToString([]byte(strings.Join(append([]string{content, folder}, words...), "\x00")+"\x00")) + "|"
		setup += "printf '" + octal(folder) + "' | xargs -0 mkdir\n"
	}
	p.Sh(setup)
	sls, err := json.Marshal(states)
	if err != nil {
		t.Fatal(err)
	}
	results := p.Apply("#!yaml\n" + string(sls))
	for id, want := range wants {
		if summary(results[id]) != want {
			t.Errorf("%#v\ngot %s\nwant %s", states[id], summary(results[id]), want)
		}
	}
	p.Sh("test ! -e /tmp/expanded")
}

func octal(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&escaped, `\%03o`, c)
	}
	return escaped.String()
}
