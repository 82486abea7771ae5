package cli

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// readsGrammar holds the commands that look at the flags of others.
var readsGrammar = []string{"Doc", "Complete", "Generate"}

// newParser returns a parser that fills in a line. Building the flags of all commands would take much of a short
// run's start, so it leaves the others out if the first argument names a command.
func newParser(line *commandLine, args []string, options ...kong.Option) (*kong.Kong, error) {
	var named bool
	var others []string
	for field := range reflect.TypeFor[commandLine]().Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); !isCommand {
			continue
		}
		if len(args) > 0 && args[0] == strings.ToLower(field.Name) && !slices.Contains(readsGrammar, field.Name) {
			named = true
		} else {
			others = append(others, field.Name)
		}
	}
	if named {
		options = append(options, kong.IgnoreFields(`^commandLine\.(`+strings.Join(others, "|")+`)$`))
	}
	return kong.New(line, append(options,
		kong.Name("plan"), kong.Description(description), kong.Vars{"version": versionLine()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120}),
	)...)
}
