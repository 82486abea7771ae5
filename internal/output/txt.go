package output

import (
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/splitlines"
	"github.com/sshplan/sshplan/internal/value"
)

// writeTxt is Salt's txt outputter: each line of a text after its host, and other values as Python prints them.
func writeTxt(out buffer, returns []result.Return) {
	for i := range returns {
		host, v := words.Line(returns[i].Host), returns[i].Value()
		for line := range splitlines.Seq(value.Str(v), false) {
			out.put(host + ": " + words.Clean(line) + "\n")
		}
	}
}

// asReturns lets the formats that go host by host show any map.
func asReturns(data *value.Map) []result.Return {
	var returns []result.Return
	for key, item := range data.All() {
		returns = append(returns, result.FromValue(value.Str(key), "", item, 0))
	}
	return returns
}
