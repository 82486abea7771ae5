package e2e

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// course lists states in the order that they ran: "+" changed, "!" failed, "?" would change, "-" was not run.
func course(states plantest.States) string {
	number := func(id string) int { n, _ := states[id].All.Get("__run_num__"); return n.(int) }
	var words []string
	for _, id := range slices.SortedFunc(maps.Keys(states), func(a, b string) int { return cmp.Compare(number(a), number(b)) }) {
		switch state := states[id]; {
		case state.Failed():
			id += "!"
		case state.Result == nil:
			id += "?"
		case state.All.Has("__state_ran__"):
			id += "-"
		case state.Changed():
			id += "+"
		}
		words = append(words, id)
	}
	return strings.Join(words, " ")
}

func TestRequisites(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	// x changes whenever it runs, and w only when its watch action fires.
	shorthand := strings.NewReplacer(
		"SAME", "test.succeed_without_changes", "CHANGES", "test.succeed_with_changes", "FAILS", "test.fail_without_changes",
		"X(", "x: {cmd.run: [name: 'true', ", "W(", "w: {cmd.wait: [name: 'true', ", ")", "]}", "; ", "\n")
	for _, c := range [][2]string{
		{"X(require: [a]); a: SAME", "a x+"},
		{"X(require: [test: a]); a: FAILS", "a! x!"},
		{"X(require: [test: 'a*']); a1: SAME; a2: FAILS", "a1 a2! x!"},
		{"X(require: [test: named]); a: {SAME: [name: named]}", "a x+"},
		{"X(require: [cmd: a]); a: SAME", "x! a"},
		{"X(require_any: [a, b]); a: FAILS; b: SAME", "a! b x+"},
		{"X(require_any: [a, b]); a: FAILS; b: FAILS", "a! b! x!"},
		{"X(); a: {FAILS: [require_in: [x]]}", "a! x!"},
		{"include: [other]; X(require: [sls: other])", "broken! x!"},
		{"X(require: [a]); a: {SAME: [require: [x]]}", "a! x!"},
		{"X(onchanges: [a, b]); a: SAME; b: CHANGES", "a b+ x+"},
		{"X(onchanges: [a]); a: SAME", "a x-"},
		{"X(onchanges: [a, b]); a: FAILS; b: CHANGES", "a! b+ x!"},
		{"X(onchanges_any: [a, b]); a: FAILS; b: CHANGES", "a! b+ x+"},
		{"X(); a: {SAME: [onchanges_in: [x]]}", "a x-"},
		{"X(onfail: [a, b]); a: SAME; b: FAILS", "a b! x+"},
		{"X(onfail_any: [a]); a: SAME", "a x-"},
		{"X(onfail_all: [a, b]); a: SAME; b: FAILS", "a b! x-"},
		{"X(onfail_all: [a, b]); a: FAILS; b: FAILS", "a! b! x+"},
		{"X(); a: {FAILS: [onfail_in: [x]]}", "a! x+"},
		{"W(watch: [a]); a: SAME", "a w"},
		{"W(watch: [a]); a: CHANGES", "a+ w+"},
		{"W(watch: [a, b]); a: FAILS; b: CHANGES", "a! b+ w!"},
		{"W(watch_any: [a, b]); a: FAILS; b: CHANGES", "a! b+ w+"},
		{"W(); a: {CHANGES: [watch_in: [w]]}", "a+ w+"},
		{"W(listen: [a]); a: CHANGES; b: SAME", "w a+ b listener_w+"},
		{"W(); a: {SAME: [listen_in: [cmd: w]]}", "w a"},
		{"a: CHANGES; X(prereq: [a])", "x+ a+"},
		{"a: SAME; X(prereq: [a])", "x a"},
		{"a: {CHANGES: [prereq_in: [x]]}; x: FAILS", "x! a!"},
		{"a: {cmd.run: [name: 'true', unless: 'true']}; X(use: [cmd: a])", "a x"},
		{"a: {cmd.run: [name: 'true', creates: /, use_in: [cmd: x]]}; X()", "a x"},
		{"a: {FAILS: [failhard: true]}; X()", "a!"},
		{"a: SAME; X(order: first); b: {SAME: [order: last]}; c: SAME", "x+ a c b"},
		{"X(onlyif: ['true', 'false'])", "x"},
		{"X(unless: ['true', 'false'])", "x+"},
		{"X(onlyif: [{fun: test.false}])", "x"},
		{"X(check_cmd: 'false')", "x!"},
		{"X(creates: [/, /absent])", "x+"},
		{"m: {module.run: [test.echo: [hello]]}; n: {module.run: [name: test.false]}; o: {module.wait: [name: test.true, watch: [m]]}", "m+ n! o+"},
		{"p: {test.check_pillar: [present: [absent]]}; q: {test.configurable_test_state: [changes: false]}", "p! q"},
	} {
		r.Write("other.sls", "broken: test.fail_without_changes")
		r.equal(c[0], course(r.Apply(shorthand.Replace(c[0]))), c[1])
	}
	pending := shorthand.Replace("a: CHANGES; X(onchanges: [a]); W(watch: [a]); b: {SAME: [require: [a]]}")
	r.equal("under --test", course(r.Apply(pending, "--test")), "a? x? w? b")
}

func TestRetry(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	states := r.Apply(`
third: {cmd.run: [name: 'echo try >>~/log; test $(wc -l <~/log) = 3', retry: {attempts: 5, interval: 0}]}
never: {cmd.run: [name: 'echo no >>~/log; false', retry: {attempts: 2, interval: 0}]}`)
	r.equal("results", course(states), "third+ never!")
	r.equal("the record", r.Sh(readLog), "try try try no no")
	r.says(states["third"].Comment, `Attempt 2: Returned a result of "False"`)
}

func TestWordsOfTheCommandLine(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	read, _ := r.Exec("test.arg", "1", "a b", "[1, x]", "n=2", "m={k: true}", "a==b")
	r.equal("typed words", value.Repr(read), "{'args': [1, 'a b', [1, 'x'], 'a==b'], 'kwargs': {'n': 2, 'm': {'k': True}}}")
	for command, want := range map[string]string{"A=b printenv A": "b", "[ -d / ] && echo 010": "010", "echo a: b": "a: b", "true": ""} {
		printed, status := r.Exec("cmd.run", command)
		r.equal(command, []value.Value{printed, status}, []value.Value{want, 0})
	}
	printed, _ := r.Exec("cmd.run", note, "test=True")
	r.says(value.Str(printed), "would be executed")
	r.equal("the record of a test run", r.Sh(readLog), "")
}
