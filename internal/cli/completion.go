package cli

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/inventory"
)

//go:embed completion
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `It completes commands, flags, functions and their arguments, hosts and job IDs.

Examples:

    echo 'eval "$(plan completion bash)"' >> ~/.bashrc
    echo 'eval "$(plan completion zsh)"' >> ~/.zshrc
    plan completion fish > ~/.config/fish/completions/plan.fish`
}

func (c *completionCommand) Run(s *session) error {
	script, err := completionScripts.ReadFile("completion/plan." + c.Shell)
	if err == nil {
		_, err = s.Stdout.Write(script)
	}
	return err
}

// completeCommand is what the scripts call. It prints what the last word may
// become. If it prints nothing, the shell offers files.
type completeCommand struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCommand) Run(s *session, parsed *kong.Context) error {
	if len(c.Words) == 0 {
		return nil
	}
	line := partialLine{session: s, app: parsed.Model.Node, node: parsed.Model.Node, flags: map[string][]string{}}
	for _, word := range c.Words[:len(c.Words)-1] {
		line.take(strings.Trim(word, `'"`))
	}
	word := c.Words[len(c.Words)-1]
	for _, candidate := range line.candidates(word) {
		if strings.HasPrefix(candidate, word) && candidate == words.Line(candidate) {
			fmt.Fprintln(s.Stdout, candidate)
		}
	}
	return nil
}

// partialLine is a command line that is still being typed, which kong would refuse.
type partialLine struct {
	*session
	app, node *kong.Node
	args      []string
	flags     map[string][]string
	awaiting  *kong.Flag // its value is the next word
}

func (l *partialLine) take(word string) {
	name, text, hasValue := strings.Cut(word, "=")
	switch flag := l.flag(name); {
	case l.awaiting != nil:
		l.flags[l.awaiting.Name] = append(l.flags[l.awaiting.Name], word)
		l.awaiting = nil
	case flag != nil && hasValue:
		l.flags[flag.Name] = append(l.flags[flag.Name], text)
	case flag != nil && !flag.IsBool():
		l.awaiting = flag
	case strings.HasPrefix(word, "-"):
	case l.node != l.app:
		l.args = append(l.args, word)
	default:
		if i := slices.IndexFunc(l.app.Children, func(n *kong.Node) bool { return n.Name == word }); i >= 0 {
			l.node = l.app.Children[i]
		}
	}
}

func (l *partialLine) allFlags() []*kong.Flag { return slices.Concat(l.node.AllFlags(true)...) }

func (l *partialLine) flag(word string) *kong.Flag {
	for _, flag := range l.allFlags() {
		if long, isLong := strings.CutPrefix(word, "--"); (isLong && (long == flag.Name || slices.Contains(flag.Aliases, long))) || word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

func (l *partialLine) candidates(word string) (names []string) {
	name, _, hasValue := strings.Cut(word, "=")
	switch flag := l.flag(name); {
	case l.awaiting != nil:
		return l.values(l.awaiting.Value)
	case flag != nil && hasValue:
		for _, text := range l.values(flag.Value) {
			names = append(names, name+"="+text)
		}
	case strings.HasPrefix(word, "-"):
		for _, flag := range l.allFlags() {
			names = append(names, "--"+flag.Name)
		}
	case l.node.Name == "cp":
		return l.hostPrefixes(word)
	case l.node == l.app:
		for _, command := range l.app.Leaves(true) {
			names = append(names, command.Name)
		}
	case len(l.node.Positional) > 0:
		if last := len(l.node.Positional) - 1; len(l.args) <= last || l.node.Positional[last].IsSlice() {
			return l.values(l.node.Positional[min(len(l.args), last)])
		}
	}
	return names
}

// values goes by the "complete" tag of a flag or argument.
func (l *partialLine) values(of *kong.Value) []string {
	switch of.Tag.Get("complete") {
	case "formats":
		return output.Formats
	case "state-outputs":
		return output.StateOutputs
	case "topics":
		return referenceOf(l.code()).Names()
	case "functions":
		return l.code().Registry.FunctionNames()
	case "arguments":
		return l.argumentWords(l.args[1])
	case "hosts":
		return l.hosts()
	case "jobs":
		return l.jobs()
	}
	return slices.DeleteFunc(of.EnumSlice(), func(choice string) bool { return choice == "" })
}

func (l *partialLine) code() *python.Code {
	return l.treeCode(l.app, l.flags["root"], l.last("project"), nil)
}

func (l *partialLine) argumentWords(function string) (names []string) {
	declared, err := l.code().Registry.Function(function)
	if err != nil {
		return nil
	}
	for _, param := range declared.Params {
		if declared.Declares(param.Name) {
			names = append(names, param.Name+"=")
		}
	}
	return names
}

func (l *partialLine) last(flag string) string {
	if texts := l.flags[flag]; len(texts) > 0 {
		return texts[len(texts)-1]
	}
	return ""
}

func (l *partialLine) hosts() (names []string) {
	sources := inventory.Sources{Specs: l.flags["inventory"]}
	if path, _ := findProjectFile(l.last("project"), ""); path != "" && len(sources.Specs) == 0 {
		if values, err := readProjectFile(path, l.app, l.node.Name); err == nil && values["inventory"].IsValid() {
			sources.Specs, _ = values["inventory"].Interface().([]string)
		}
	}
	// The Tab key must start no program. With a context that has ended, only plain files load.
	ended, end := context.WithCancel(l.ctx)
	end()
	hosts, err := inventory.Load(ended, sources)
	if err != nil {
		return nil
	}
	for _, host := range hosts.Hosts() {
		names = append(names, host.ID())
	}
	return names
}

func (l *partialLine) jobs() (jids []string) {
	l.StateDir = l.last("state-dir")
	store, err := l.store()
	if err != nil {
		return nil
	}
	jobs, _ := store.List()
	for _, job := range jobs {
		jids = append(jids, job.JID)
	}
	return jids
}
