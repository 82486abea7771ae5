package pkg

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// problem is a manager's failure, laid out as Salt's CommandExecutionError is.
type problem struct {
	doing   string
	errors  []string
	changes *value.Map // shown if set: a state reports them apart
}

func (p *problem) Error() string {
	var b strings.Builder
	b.WriteString("Problem encountered " + p.doing + ". Additional info follows:\n\n")
	if p.changes != nil {
		b.WriteString("changes:\n")
		writeNested(&b, p.changes, "    ")
	}
	b.WriteString("errors:")
	for _, text := range p.errors {
		b.WriteString("\n    - " + strings.ReplaceAll(text, "\n", "\n      "))
	}
	return b.String()
}

func writeNested(b *strings.Builder, v value.Value, indent string) {
	m, isMap := v.(*value.Map)
	if !isMap {
		if text := value.Str(v); text != "" {
			b.WriteString(indent + text + "\n")
		}
		return
	}
	b.WriteString(indent + "----------\n")
	for key, entry := range m.All() {
		b.WriteString(indent + value.Str(key) + ":\n")
		writeNested(b, entry, indent+"    ")
	}
}

// faults explains a failed transaction.
func faults(out modules.Output, d delta) []string {
	const mostLines = 40
	// apt and zypper explain unmet dependencies on standard output.
	for _, heading := range []string{"The following packages have unmet", "\nProblem: "} {
		if start := strings.Index(d.log, heading); start >= 0 {
			out.Stderr = d.log[start:] + out.Stderr
		}
	}
	// dnf prints a failed scriptlet's output there too.
	for _, part := range strings.Split(d.log, "Running scriptlet: ")[1:] {
		if printed, _, failed := strings.Cut(part, " scriptlet failed"); failed && out.Stderr != "" {
			_, printed, _ = strings.Cut(printed, "\n")
			out.Stderr = printed + " scriptlet failed\n" + out.Stderr
		}
	}
	out.Stdout = d.log
	lines := strings.Split(out.Err().Error(), "\n")
	found := []string{strings.Join(lines[max(0, len(lines)-mostLines):], "\n")}
	if broken := d.after.namesIf(record.broken); len(broken) > 0 {
		found = append(found, "These packages are not fully installed, and fail every transaction until they are mended or removed: "+strings.Join(broken, ", "))
	}
	return found
}

// returned makes a function's result of a transaction's. A failure's message then holds the changes.
func returned(c *modules.Call, d delta, changes *value.Map, err error) (modules.Return, error) {
	for _, warning := range d.warnings {
		c.Log(modules.Warning, warning)
	}
	if failure, ok := errors.AsType[*problem](err); ok {
		failure.changes = changes
	} else if err != nil && changes.Len() > 0 {
		err = fmt.Errorf("%w\nchanges: %s", err, value.Repr(changes))
	}
	return modules.Return{Value: changes}, err
}
