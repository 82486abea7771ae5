package runas

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

// Variable is an environment variable.
type Variable struct{ Name, Value string }

// Env is a list of variables.
type Env []Variable

// DecodeArg lets an Env be an argument: a map, or a list of maps.
func (e *Env) DecodeArg(v value.Value, _ value.Origin) error {
	variables, err := signature.Map(v)
	for name, content := range variables.All() {
		variable := Variable{Name: value.Text(name, variables.KeyOrigin(name))}
		switch content.(type) {
		case nil:
		case bool:
			variable.Value = value.Str(content) // Salt gives "True" for yes and true alike
		default:
			variable.Value = value.Text(content, variables.Origin(name))
		}
		*e = append(*e, variable)
	}
	if err != nil {
		return err
	}
	return e.validate()
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (e Env) validate() error {
	for _, v := range e {
		switch {
		case !variableName.MatchString(v.Name):
			return fmt.Errorf("%q cannot name an environment variable: use letters, digits and '_'", v.Name)
		case strings.Contains(v.Value, "\x00"):
			return fmt.Errorf("the environment variable %s cannot hold a NUL byte", v.Name)
		}
	}
	return nil
}

// Exports returns the sh commands that set the variables.
func (e Env) Exports() []string {
	commands := make([]string, len(e))
	for i, v := range e {
		commands[i] = "export " + shell.Quote(v.Name+"="+v.Value)
	}
	return commands
}
