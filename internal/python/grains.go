package python

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// GrainsScript runs the functions of _grains, in a process that then ends. They are given the grains so far.
func (c *Code) GrainsScript(known, options *value.Map) (string, error) {
	facts, err := result.Exact{Value: value.MapOf("grains", known, "opts", options)}.MarshalJSON()
	b := c.bundle().without(States)
	b.Facts = string(facts)
	return requireScript.String() + b.interpreter() + "interpret grains\n", err
}

// CustomGrains is what GrainsScript has found.
type CustomGrains struct {
	Grains result.Exact `json:"grains"`
	// Warnings name the functions that failed, and Output is what all have printed.
	Warnings []string `json:"warnings"`
	Output   string   `json:"output"`
}

// ReadGrains reads the output of GrainsScript.
func ReadGrains(out modules.Output) (found CustomGrains, err error) {
	if err = Missing(out); err == nil {
		err = out.Err()
	}
	if err == nil {
		// Python's own start may print something first.
		err = json.Unmarshal([]byte(out.Stdout[strings.LastIndexByte(out.Stdout, '\n')+1:]), &found)
	}
	if err != nil {
		return found, fmt.Errorf("running %s: %w", Grains, err)
	}
	return found, nil
}
