// Package hostfile looks at a host's files with merged probes, and replaces them atomically or writes them in place.
//
// Each question comes as a probe ([Stat], [Hash], [Content], [Accounts]) and as
// a function that answers it ([Lookup], [SumOf], [Read], [MissingAccounts]).
// Answers are remembered, so a state sends all its probes in one Look and then
// calls the functions at no further cost.
package hostfile

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// mark ends each record of a merged answer. It is random, so that no file's name or contents can hold it.
var mark = rand.Text()[:16]

// nowhere is a path that cannot exist.
const nowhere = "/dev/null/none"

// Operand spells a path so that no program takes it for an option.
func Operand(path string) string {
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return nowhere
	case path[0] == '/':
		return path
	}
	return "./" + path
}

// Word returns a path as one sh word that no program takes for an option.
func Word(path string) string { return shell.Quote(Operand(path)) }

// Words splits paths into lists of sh words, each short enough for one command.
func Words(paths []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for batch := range batches(paths) {
			words := make([]string, len(batch))
			for i, path := range batch {
				words[i] = Word(path)
			}
			if !yield(strings.Join(words, " ")) {
				return
			}
		}
	}
}

// batches keeps each command below 128 KiB, the least room for arguments that Linux gives.
func batches(paths []string) iter.Seq[[]string] {
	const room, overhead = 96 << 10, 16
	return func(yield func([]string) bool) {
		for len(paths) > 0 {
			n, size := 1, len(paths[0])+overhead
			for ; n < len(paths) && size+len(paths[n])+overhead <= room; n++ {
				size += len(paths[n]) + overhead
			}
			if !yield(paths[:n]) {
				return
			}
			paths = paths[n:]
		}
	}
}

// newKind returns a kind of probe whose answers are all Truncated if the merged one is.
func newKind(name string, script func([]string) string, split func([]string, modules.Output) []modules.Output) *modules.ProbeKind {
	return &modules.ProbeKind{Name: name, Script: script, Split: func(subjects []string, merged modules.Output) ([]modules.Output, error) {
		if merged.Truncated {
			return repeated(modules.Output{Truncated: true}, len(subjects)), nil
		}
		return split(subjects, merged), nil
	}}
}

func repeated(answer modules.Output, n int) []modules.Output {
	answers := make([]modules.Output, n)
	for i := range answers {
		answers[i] = answer
	}
	return answers
}

// ask answers a merged probe, on its own if the merged answer was cut.
func ask(ctx context.Context, c *modules.Call, probe modules.Probe) (modules.Output, error) {
	out, err := c.Look(ctx, probe)
	if err != nil || !out.Truncated {
		return out, err
	}
	subjects := []string{probe.Subject}
	if out, err = c.Look(ctx, modules.Probe{Name: "file.alone", Script: probe.Kind.Script(subjects)}); err != nil {
		return out, err
	}
	answers, err := probe.Kind.Split(subjects, out)
	if err != nil {
		return out, err
	}
	if answers[0].Truncated {
		return out, errors.New("the host's answer is too long")
	}
	return answers[0], nil
}

// lookLine runs a probe that prints one value, and returns that without its final newline.
func lookLine(ctx context.Context, c *modules.Call, probe modules.Probe) (string, error) {
	out, err := c.Look(ctx, probe)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(out.Stdout, "\n"), out.Err()
}
