package sim

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec"
)

// TestRandomFaultsInPython is TestRandomFaults with most commands run by a tree's own state.
func TestRandomFaultsInPython(t *testing.T) {
	t.Parallel()
	r, count := newRunner(t), newCount()
	for seed := *firstSeed; count.jobs == 0 || count.wants(min(*faults, 10_000)); seed++ {
		s := scenario.Generate(seed, hostCount)
		if s.UsePython(rand.New(rand.NewPCG(seed, 3))); !s.UsesPython() {
			continue
		}
		for i := range uint64(schedulesPerScenario) {
			variant := seed*schedulesPerScenario + i
			v := r.judge(s, variant, random(variant))
			count.add(v)
			r.check(v, fmt.Sprintf("seed %d; repeat it with: go test ./internal/engine/sim -run TestRandomFaultsInPython -seed %[1]d -faults 0", seed))
		}
	}
	t.Logf("from seed %d: %v", *firstSeed, count)
}

// writePython gives the folder the module that a scenario needs. No fault edits it.
func (p *project) writePython() {
	folder := filepath.Join(p.dir, "_states")
	p.check(os.RemoveAll(folder))
	if p.scenario.UsesPython() {
		p.check(os.Mkdir(folder, 0o700))
		p.check(os.WriteFile(filepath.Join(folder, "own.py"), []byte("def run(name, how): pass"), 0o600))
	}
}

// interpreter is a model of the shim, whose only state is own.run. A reboot or another login takes it away.
type interpreter struct {
	boots, logins int
	facts         string
	turns         map[string]turn
	// waiting holds the calls that have called back, by their token.
	waiting map[string]ownCall
	// freeAt is when its latest turn ends.
	freeAt time.Time
}

type turn struct {
	reply  string
	endsAt time.Time
}

type ownCall struct {
	Name string
	How  scenario.Python
}

// servePython answers the scripts that a call of Python needs, and reports whether it was given one.
func (h *host) servePython(script string) (out sshexec.Output, endsAt time.Time, served bool) {
	now := time.Now()
	switch script {
	case grains.Script:
		return sshexec.Output{Stdout: "\n=grains= own\n"}, now, true
	case python.Probe.Script:
		return out, now, true
	}
	if !strings.HasPrefix(script, "name=.plan-python-") {
		return out, now, false
	}
	vars := variablesOf(script)
	name := vars["name"]
	p := h.interpreters[name]
	if p != nil && (p.boots != h.boots || p.logins != h.logins) {
		p = nil
	}
	if _, stops := vars["wait"]; stops {
		delete(h.interpreters, name)
		return out, now, true
	}
	if p == nil && !strings.Contains(script, "\ninterpret serve") {
		return sshexec.Output{Status: 92}, now, true
	} else if p == nil {
		p = &interpreter{boots: h.boots, logins: h.logins, turns: map[string]turn{}, waiting: map[string]ownCall{}}
		h.interpreters[name] = p
	}
	t := p.take(h, vars["turn"], vars["request"])
	if isQuick := vars["patience"] != "0"; isQuick && t.endsAt.After(now) {
		t = turn{`{"kind":"busy"}`, now}
	}
	return sshexec.Output{Stdout: vars["turn"] + " " + t.reply}, latest(t.endsAt, now), true
}

// variablesOf reads the lines with which Go gives the scripts their values.
func variablesOf(script string) map[string]string {
	vars := map[string]string{}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "name=") || strings.HasPrefix(line, "patience=") || strings.HasPrefix(line, "wait=") {
			words, _ := shell.Split(line) // Go has quoted them
			for _, word := range words {
				name, text, _ := strings.Cut(word, "=")
				vars[name] = text
			}
		}
	}
	return vars
}

func (p *interpreter) take(h *host, name, request string) turn {
	if known, again := p.turns[name]; again {
		return known
	}
	first, _, follows := strings.Cut(name, ".")
	if _, known := p.turns[first]; follows && !known {
		return turn{reply: `{"kind":"lost"}`}
	}
	reply, endsAt := p.serve(h, name, request)
	p.freeAt = latest(p.freeAt, endsAt)
	p.turns[name] = turn{reply, p.freeAt}
	return p.turns[name]
}

func (p *interpreter) serve(h *host, name, text string) (reply string, endsAt time.Time) {
	var request struct {
		Op, Callback string
		Kwargs       ownCall
		Opts         struct{ Test bool }
		Value, Facts json.RawMessage
		Digest       string `json:"facts_digest"`
	}
	if err := json.Unmarshal([]byte(text), &request); err != nil {
		h.world.violate(understood, "%s cannot read %.200q", h.name, text)
	}
	if request.Facts != nil {
		p.facts = request.Digest
	}
	const returned = `{"kind":"returned","value":{"name":%q,"result":%v,"comment":"","changes":{"stdout":%q}}}`
	call, isWaiting := p.waiting[request.Callback]
	switch isAnswer := request.Op == "answer"; {
	case isAnswer && !isWaiting:
		return `{"kind":"lost"}`, endsAt
	case p.facts != request.Digest:
		return `{"kind":"needs_facts"}`, endsAt
	case isAnswer && call.How == scenario.InCallBack:
		return `{"kind":"returned","value":` + string(request.Value) + "}", endsAt
	case isAnswer:
		delete(p.waiting, request.Callback)
	case request.Opts.Test:
		return fmt.Sprintf(returned, request.Kwargs.Name, "null", ""), endsAt
	case request.Kwargs.How == scenario.InCallBack:
		p.waiting[name] = request.Kwargs
		return fmt.Sprintf(`{"kind":"callback","callback":%q,"folder":"_states","name":"cmd.run","args":[%q],"kwargs":{}}`, name, request.Kwargs.Name), endsAt
	case request.Kwargs.How == scenario.AfterCallBack:
		p.waiting[name] = request.Kwargs
		return fmt.Sprintf(`{"kind":"callback","callback":%q,"folder":"_modules","name":"test.ping","args":[],"kwargs":{}}`, name), endsAt
	default:
		call = request.Kwargs
	}
	m, _ := scenario.FindMark(call.Name)
	out, endsAt := h.runMark(m)
	if m.Millis == 0 {
		h.entries[len(h.entries)-1].End, endsAt = time.Now(), time.Now() // so that some quick turns need no wait
	}
	return fmt.Sprintf(returned, call.Name, out.Status == 0, strings.TrimSpace(out.Stdout)), endsAt
}
