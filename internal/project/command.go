package project

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/transfer"
)

// Command is a Request with its text parsed.
type Command struct {
	// Function is a runner for "run".
	Function string
	Args     modules.Args
	Pillar   *value.Map
	Test     bool
	Policy   rollout.Policy
	// Copy is set for "cp", which calls no function.
	Copy transfer.Copy
}

func parseCommand(r Request, s Setup) (Command, error) {
	c := Command{Function: r.Subject, Pillar: value.NewMap(), Test: r.Options.Test}
	words, registry := r.Words, s.Registry
	switch r.Command {
	case CommandRun:
		c.Function, words, registry = OrchestrateRunner, append([]string{r.Subject}, words...), s.Runners
	case CommandApply:
		c.Function = "state.apply"
	}
	declared, _ := registry.Function(c.Function) // an unknown function is each host's result, as in Salt
	c.Args = parseWords(words, declared)
	var badPolicy error
	c.Policy, badPolicy = r.Options.Policy()
	return c, errors.Join(c.takePillar(r.Options.Pillar), c.takeSaltWords(registry.Traits(c.Function)), decrypt.RefuseSOPS(c.Pillar, "pillar="), badPolicy)
}

func (c *Command) takePillar(texts []string) error {
	for _, text := range texts {
		data, err := saltyaml.Load(text, saltyaml.Options{File: "--pillar"})
		if err != nil {
			return err
		}
		overrides, isMap := data.(*value.Map)
		if !isMap {
			return errors.New(`--pillar must be a map, such as '{version: "2.1"}'`)
		}
		value.Merge(c.Pillar, overrides, false)
	}
	return nil
}

// takeSaltWords takes test= and pillar= for the flags of those names.
func (c *Command) takeSaltWords(traits modules.Traits) error {
	if traits.NeedsNoHost {
		return nil // such as test.arg, which shows the words as they are
	}
	if word, given := c.Args.Named.Get("test"); given {
		test, err := signature.Bool(word)
		if err != nil {
			return fmt.Errorf("test=: %w", err)
		}
		c.Test = c.Test || test
		c.Args.Named.Delete("test")
	}
	if word, given := c.Args.Named.Get("pillar"); given {
		overrides, isMap := word.(*value.Map)
		if !isMap {
			return errors.New(`pillar= must be a map, such as pillar='{version: "2.1"}'`)
		}
		value.Merge(c.Pillar, overrides, false)
		c.Args.Named.Delete("pillar")
	}
	return nil
}

var namedWord = regexp.MustCompile(`(?s)^([^\d\W][\w.-]*)=([^=].*)?$`)

// SplitNamed splits a word of the form k=v. Salt does so always; here a command
// such as "LANG=C make" stays whole unless the function has that argument.
func SplitNamed(word string, declared *modules.Signature) (name, text string, isNamed bool) {
	match := namedWord.FindStringSubmatch(word)
	if match == nil {
		return "", "", false
	}
	name, text = match[1], match[2]
	known := declared == nil || declared.Accepts(name) || name == "pillar"
	return name, text, known || !strings.ContainsAny(text, " \t\n")
}

func parseWords(words []string, declared *modules.Signature) modules.Args {
	args := modules.Args{Positional: value.NewList(), Named: value.NewMap()}
	for _, word := range words {
		if name, text, isNamed := SplitNamed(word, declared); isNamed {
			v, at := TypedWord(text)
			args.Named.SetAt(name, v, value.Origin{}, at)
		} else {
			args.Positional.AppendAt(TypedWord(word))
		}
	}
	return args
}

// TypedWord reads a word as YAML, and keeps its spelling for arguments that want text.
func TypedWord(word string) (value.Value, value.Origin) {
	v := saltyaml.Argument(word)
	switch v.(type) {
	case string, *value.List:
		if !strings.HasPrefix(word, "[ ") { // sh's test, not a list
			return v, value.Origin{}
		}
	}
	return v, value.Origin{Spelling: word}
}
