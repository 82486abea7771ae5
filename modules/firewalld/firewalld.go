// Package firewalld manages firewalld's zones and services, through firewall-cmd.
package firewalld

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// Register adds the firewalld functions and states.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[zoneArgs]{Name: "firewalld.present", Decide: zonePresent, Undo: undoSettings,
		Help: "Makes sure that a zone exists with these permanent settings, and reloads firewalld after a change."})
	modules.AddState(r, modules.State[serviceArgs]{Name: "firewalld.service", Decide: servicePresent, Undo: undoSettings,
		Help: "Makes sure that a service exists with exactly these ports and protocols, and reloads firewalld after a change."})
	registerFunctions(r)
}

//go:embed sh/*.sh
var scripts embed.FS

const undoSettings = "all of firewalld's permanent settings, and what its zones have in force"

var allSettings = []modules.Thing{{
	Kind: &modules.UndoKind{Name: "firewalld", Script: shell.Load(scripts, "settings").String(), Alone: true}, Subject: "settings",
}}

// Statuses of firewall-cmd.
const (
	invalidService = 101
	noBus          = 36
	notRunning     = 252
)

func command(words ...string) string { return client.Command("firewall-cmd", words...) }

func textOf(out modules.Output) (string, error) {
	text, err := client.Text(out)
	if out.Status == notRunning || out.Status == noBus {
		err = decide.NotReady(err)
	}
	if err != nil {
		return "", fmt.Errorf("firewall-cmd failed: %w", err)
	}
	return strings.TrimSpace(text), nil
}

func question(words ...string) modules.Probe {
	return modules.Probe{Name: "firewalld.query", Script: command(words...)}
}

func ask(ctx context.Context, c *modules.Call, words ...string) (string, error) {
	out, err := c.Look(ctx, question(words...))
	if err != nil {
		return "", err
	}
	return textOf(out)
}

// run runs firewall-cmd for each list of arguments, until one fails. Given several options at once, it would hide the failure of one.
func run(ctx context.Context, c *modules.Call, calls ...[]string) (string, error) {
	script := client.Need("firewall-cmd")
	for i, words := range calls {
		script += "firewall-cmd " + shell.Join(words...)
		if i < len(calls)-1 {
			script += " >/dev/null || exit\n"
		}
	}
	text, err := client.Run(ctx, c, modules.Action{Name: "firewall-cmd", Script: script, Keeps: allSettings}, "firewall-cmd failed")
	return strings.TrimSpace(text), err
}

// section is a zone or a service as firewall-cmd lists it.
type section struct {
	heading string // the name, and perhaps "(active)"
	keys    []string
	// lines has what follows a key on its line, and then each line that is indented below it.
	lines map[string][]string
}

func (s section) name() string { return strings.Fields(s.heading)[0] }

func (s section) items(key string) []string {
	if key == "rich rules" {
		return slices.DeleteFunc(slices.Clone(s.lines[key]), func(line string) bool { return line == "" })
	}
	return strings.Fields(strings.Join(s.lines[key], " "))
}

func parseSections(text string) (sections []section) {
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed != "" && line[0] != ' ' && line[0] != '\t' {
			sections = append(sections, section{heading: trimmed, lines: map[string][]string{}})
		} else if trimmed != "" && sections != nil {
			s := &sections[len(sections)-1]
			if key, rest, _ := strings.Cut(trimmed, ":"); line[0] == ' ' || s.keys == nil {
				s.keys, trimmed = append(s.keys, key), strings.TrimSpace(rest)
			}
			key := s.keys[len(s.keys)-1]
			s.lines[key] = append(s.lines[key], trimmed)
		}
	}
	return sections
}

// richRuleKey is the same for two spellings of a rich rule: firewalld puts its parts in its own order, and quotes every value.
func richRuleKey(rule string) string {
	words, err := shell.Split(rule)
	if err != nil {
		return rule // which firewalld will refuse
	}
	var elements [][]string
	for _, word := range words {
		if strings.EqualFold(word, "not") {
			word = "not"
		}
		if elements == nil || (!strings.Contains(word, "=") && word != "not" && word != "limit") {
			elements = append(elements, nil)
		}
		elements[len(elements)-1] = append(elements[len(elements)-1], word)
	}
	keys := make([]string, len(elements))
	for i, element := range elements {
		slices.Sort(element[1:])
		keys[i] = shell.Join(element...)
	}
	slices.Sort(keys)
	return strings.Join(keys, "\n")
}

func forwardText(port, toPort, protocol, address string) string {
	return fmt.Sprintf("port=%s:proto=%s:toport=%s:toaddr=%s", port, protocol, toPort, address)
}

func describeForward(text string) modules.Value {
	parts := append(strings.SplitN(text, ":", 4), "", "", "")
	for i, part := range parts {
		_, parts[i], _ = strings.Cut(part, "=")
	}
	return modules.MapOf("Source port", parts[0], "Destination port", parts[2], "Protocol", parts[1], "Destination address", parts[3])
}
