package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// command is a Request with its text parsed.
type command struct {
	// function is a runner for run.
	function string
	args     modules.Args
	pillar   *value.Map
	test     bool
	batch    rollout.Batch
	maxFail  *rollout.Amount
}

func parseCommand(r Request, registry *modules.Registry) (command, error) {
	c := command{function: r.Subject, pillar: value.NewMap(), test: r.Options.Test}
	words := r.Words
	switch r.Command {
	case CommandRun:
		c.function, words, registry = orchestrateRunner, append([]string{r.Subject}, words...), Runners()
	case CommandApply:
		c.function = "state.apply"
	}
	declared, _ := registry.Function(c.function) // an unknown function is each host's result, as in Salt
	c.args = parseWords(words, declared)
	return c, errors.Join(c.takePillar(r.Options.Pillar), c.takeSaltWords(), c.takeSizes(r.Options))
}

func (c *command) takePillar(texts []string) error {
	for _, text := range texts {
		data, err := saltyaml.Load(text, saltyaml.Options{File: "--pillar"})
		if err != nil {
			return err
		}
		overrides, isMap := data.(*value.Map)
		if !isMap {
			return errors.New(`--pillar must be a map, such as '{version: "2.1"}'`)
		}
		value.Merge(c.pillar, overrides, false)
	}
	return nil
}

// takeSaltWords takes test= and pillar= for the flags of those names.
func (c *command) takeSaltWords() error {
	if strings.HasPrefix(c.function, "test.") {
		return nil
	}
	if word, given := c.args.Named.Get("test"); given {
		test, err := signature.Bool(word)
		if err != nil {
			return fmt.Errorf("test=: %w", err)
		}
		c.test = c.test || test
		c.args.Named.Delete("test")
	}
	if word, given := c.args.Named.Get("pillar"); given {
		overrides, isMap := word.(*value.Map)
		if !isMap {
			return errors.New(`pillar= must be a map, such as pillar='{version: "2.1"}'`)
		}
		value.Merge(c.pillar, overrides, false)
		c.args.Named.Delete("pillar")
	}
	return nil
}

func (c *command) takeSizes(o Options) (err error) {
	if o.Parallel < 0 {
		return errors.New("--parallel must be at least 1")
	}
	if o.Batch != "" {
		if c.batch, err = rollout.ParseBatch(o.Batch); err != nil {
			return fmt.Errorf("--batch: %w", err)
		}
	}
	if o.MaxFail != "" {
		amount, err := rollout.ParseAmount(o.MaxFail)
		if err != nil {
			return fmt.Errorf("--max-fail: %w", err)
		}
		c.maxFail = &amount
	}
	return nil
}

var namedWord = regexp.MustCompile(`(?s)^([^\d\W][\w.-]*)=([^=].*)?$`)

// splitNamed splits a word of the form k=v. Salt does so always; here a command
// such as "LANG=C make" stays whole unless the function has that argument.
func splitNamed(word string, declared *modules.Signature) (name, text string, isNamed bool) {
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
		if name, text, isNamed := splitNamed(word, declared); isNamed {
			v, at := typedWord(text)
			args.Named.SetAt(name, v, value.Origin{}, at)
		} else {
			args.Positional.AppendAt(typedWord(word))
		}
	}
	return args
}

// typedWord reads a word as YAML, and keeps its spelling for arguments that want text.
func typedWord(word string) (value.Value, value.Origin) {
	v := saltyaml.Argument(word)
	switch v.(type) {
	case string, *value.List:
		if !strings.HasPrefix(word, "[ ") { // sh's test, not a list
			return v, value.Origin{}
		}
	}
	return v, value.Origin{Spelling: word}
}
