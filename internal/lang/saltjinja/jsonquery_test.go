package saltjinja_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestQueries(t *testing.T) {
	const data = `{% set d = {'z': {'port': 80, 'up': 'yes'}, 'm': {'port': 8.0, 'up': 'no'}, 'a': {'port': 2**62 + 1}} %}`
	for expression, want := range map[string]string{
		`d | json_query('*.port')`:                               "[80, 8.0, 4611686018427387905]",
		`d | json_query('keys(@)')`:                              "['z', 'm', 'a']",
		`d | json_query('z.{y: up, b: port, n: length(up)}')`:    "{'y': 'yes', 'b': 80, 'n': 3}",
		"d | json_query('values(@)[?up==`no`] | [0]')":           "{'port': 8.0, 'up': 'no'}",
		"d | json_query('values(@)[?port > `9` && up].up')":      "['yes']",
		`d | json_query("values(@)[?up < 'o'].up")`:              "['no']",
		`d | json_query('to_string(merge({z: z.port}, m))')`:     `{"z":80,"port":8.0,"up":"no"}`,
		`d | json_query('missing.*'), d | json_query('z.up.*')`:  "(None, None)",
		`[1, [2, 3]] | json_query('[]')`:                         "[1, 2, 3]",
		`d | json_query('z[')`:                                   "error: is not a JMESPath expression",
		`d | json_query('nosuch(z)')`:                            "error: nosuch",
		`{'b': 1} | to_entries, ['x'] | to_entries`:              "([{'key': 'b', 'value': 1}], [{'key': 0, 'value': 'x'}])",
		`[{'Name': 'b', 'Value': 1}, {'key': 2}] | from_entries`: "{'b': 1, 2: None}",
		`['b'] | from_entries`:                                   "error: each entry",
		`{'a': 'b'} | json_encode_dict`:                          "{'a': 'b'}",
	} {
		got, err := tree{}.render(t.Context(), data+"{{ "+expression+" }}", value.NewMap())
		phrase, fails := strings.CutPrefix(want, "error: ")
		if (err != nil) != fails || (fails && !strings.Contains(err.Error(), phrase)) || (!fails && got != want) {
			t.Errorf("%s\n got %s, %v\nwant %s", expression, got, err, want)
		}
	}
}
