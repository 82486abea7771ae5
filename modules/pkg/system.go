package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// everything is the subject that stands for all packages.
const everything = "*"

// recordsKind asks which manager a host has, and for the records of a package
// and of those that provide it. An answer starts with the line "MANAGER ARCH".
var recordsKind = &modules.ProbeKind{Name: "pkg.records", Script: listRecords, Split: splitRecords}

// askManager prints only that line, without the cost of reading the database.
var askManager = packager.Detect + managerScript.With(shell.Vars{"none": packager.ErrNone.Error()})

const queryFailed = "!failed"

func listRecords(subjects []string) string {
	return packager.Detect + shell.Args(recordsFilter(subjects)...) + recordsScript.With(shell.Vars{
		"dpkg_query": dpkg.query, "dpkg_format": dpkg.fields + dpkg.provides + `\n`,
		"rpm_query": rpm.query, "rpm_format": rpm.fields + rpm.provides + `\n`, "failed": queryFailed,
	})
}

// recordsFilter returns arguments for grep that drop most records that were not asked for, or nil
// to keep all. The record of dpkg itself is kept, because it tells the native architecture.
func recordsFilter(subjects []string) []string {
	const mostPatterns = 1000
	if len(subjects) > mostPatterns || slices.Contains(subjects, everything) {
		return nil
	}
	words := []string{"-F", "-e", queryFailed, "-e", "\tdpkg\t"}
	for _, subject := range subjects {
		name, _ := dpkg.splitArch(subject)
		name, _ = rpm.splitArch(name)
		words = append(words, "-e", name)
	}
	return words
}

func splitRecords(subjects []string, merged modules.Output) ([]modules.Output, error) {
	header, body, _ := strings.Cut(merged.Stdout, "\n")
	program, _, _ := strings.Cut(header, " ")
	m := managers[program]
	switch {
	case merged.Status != 0 || merged.Truncated || strings.HasSuffix(body, queryFailed+"\n"):
		return slices.Repeat([]modules.Output{{Status: 1, Stderr: "cannot list the packages: " + merged.Stderr}}, len(subjects)), nil
	case m == nil:
		return slices.Repeat([]modules.Output{{Status: 1, Stderr: packager.ErrNone.Error()}}, len(subjects)), nil
	}
	linesOf := map[string]string{everything: body}
	for line := range strings.Lines(body) {
		r, ok := parseRecord(line)
		if !ok {
			continue
		}
		if r.name == "dpkg" && header == packager.Apt && r.present() {
			header += " " + r.arch
		}
		for _, name := range append(r.provided(), r.name) {
			linesOf[name] += line
		}
	}
	answers := make([]modules.Output, len(subjects))
	for i, subject := range subjects {
		name, _ := m.database().splitArch(subject)
		answers[i].Stdout = header + "\n" + linesOf[name]
	}
	return answers, nil
}

// recordProbes asks about packages, or without names only for the manager.
func recordProbes(names []string) []modules.Probe {
	switch {
	case len(names) == 0:
		return []modules.Probe{{Name: "pkg.manager", Script: askManager}}
	case slices.ContainsFunc(names, isPattern):
		names = []string{everything}
	}
	return probesOf(recordsKind, names)
}

func probesOf(kind *modules.ProbeKind, subjects []string) []modules.Probe {
	probes := make([]modules.Probe, len(subjects))
	for i, subject := range subjects {
		probes[i] = modules.Probe{Kind: kind, Subject: subject}
	}
	return probes
}

func isPattern(name string) bool { return strings.Contains(name, "*") }

// system is a host's manager, with the records that were asked for.
type system struct {
	manager
	*inventory
	call      *modules.Call
	probes    []modules.Probe // what was asked
	refreshed bool            // by this state or function
}

// querySystem asks about packages, in one request that other states share.
func querySystem(ctx context.Context, c *modules.Call, names ...string) (*system, error) {
	s := &system{call: c, probes: recordProbes(names)}
	return s, s.lookAgain(ctx)
}

func (s *system) lookAgain(ctx context.Context) error {
	answers, err := s.call.Host.Look(ctx, s.probes...)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		if err := answer.Err(); err != nil {
			return err
		}
		header, body, _ := strings.Cut(answer.Stdout, "\n")
		if i == 0 {
			program, native, _ := strings.Cut(header, " ")
			s.manager = managers[program]
			s.inventory = newInventory(s.database(), native)
		}
		for line := range strings.Lines(body) {
			s.add(line)
		}
	}
	return nil
}

// ask returns what a read-only command prints.
func (s *system) ask(ctx context.Context, about string, probe modules.Probe) (string, error) {
	out, err := s.call.Look(ctx, probe)
	if err != nil {
		return "", err
	}
	if err := out.Err(); err != nil {
		return "", fmt.Errorf("Failed to get %s: %w", about, err)
	}
	return out.Stdout, nil
}
