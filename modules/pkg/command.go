package pkg

import (
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// command is a command line, as sh words.
type command []string

func newCommand(words ...string) *command { return new(command).add(words...) }

func (c *command) add(words ...string) *command {
	for _, word := range words {
		*c = append(*c, shell.Quote(word))
	}
	return c
}

func (c *command) addIf(condition bool, words ...string) *command {
	if condition {
		c.add(words...)
	}
	return c
}

// addEach adds an option once for each of its values.
func (c *command) addEach(option string, values ...string) *command {
	for _, v := range values {
		c.addIf(v != "", option+v)
	}
	return c
}

// addChoice adds one of two options, unless the choice is open.
func (c *command) addChoice(choice *bool, yes, no string) *command {
	return c.addIf(choice != nil && *choice, yes).addIf(choice != nil && !*choice, no)
}

// addItems adds packages. pin joins a name and a version.
func (c *command) addItems(items []item, pin func(name, version string) string) *command {
	for _, it := range items {
		switch {
		case it.file != "":
			*c = append(*c, it.file)
		case it.version != "":
			c.add(pin(it.name, it.version))
		default:
			c.add(it.name)
		}
	}
	return c
}

func (c *command) String() string { return strings.Join(*c, " ") }

func pinWithEquals(name, version string) string { return name + "=" + version }

// partMark stands between the outputs of [inTurn].
const partMark = "\n@plan next\n"

// inTurn returns one script that runs two, and stops if the first fails.
func inTurn(first, second string) string {
	return "(\n" + first + "\n) || exit\n" + newCommand("printf", "%s", partMark).String() + "\n" + second
}

// refusal is the script for what a manager cannot do.
func refusal(reason string) string { return newCommand("echo", reason).String() + " >&2; exit 1" }

func itemNames(items []item) []string {
	names := make([]string, len(items))
	for i, it := range items {
		names[i] = it.name
	}
	return names
}

// tolerating returns sh that runs a command, and takes its failure for a success if its output holds a phrase.
func tolerating(command, phrase string) string {
	return "log=$(" + command + " 2>&1); status=$?\n" + `printf '%s\n' "$log"` + "\n" +
		"case $log in *" + shell.Quote(phrase) + "*) ;; *) (exit $status);; esac"
}
