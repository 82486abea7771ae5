package hostfile

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

var treeKind = newKind("file.tree", listTrees, splitTrees)

func listTrees(subjects []string) string {
	var script strings.Builder
	script.WriteString(statFormats + treeScript.String())
	for _, subject := range subjects {
		filter, dir, _ := strings.Cut(subject, "\x00")
		fmt.Fprintf(&script, "tree %s %s\n", Word(dir), filter)
	}
	return script.String()
}

func splitTrees(subjects []string, merged modules.Output) []modules.Output {
	mark := markAtEnd(merged.Stdout, ";")
	parts := strings.Split(merged.Stdout, mark+";")
	if len(parts) != len(subjects)+1 {
		return repeated(modules.Output{Status: 1, Stderr: merged.Stderr}, len(subjects))
	}
	answers := make([]modules.Output, len(subjects))
	for i := range subjects {
		if records, why, _ := strings.Cut(parts[i], mark+"!"); why == "" {
			answers[i].Stdout = unmarked(records, mark)
		} else {
			answers[i] = modules.Output{Status: 1, Stderr: why}
		}
	}
	return answers
}

// Tree is the probe that [Walk] asks.
func Tree(dir, filter string) modules.Probe {
	return modules.Probe{Kind: treeKind, Subject: filter + "\x00" + dir}
}

// Walk lists what is below a directory, without following the links in it.
// Only what passes filter, sh words for find(1), is listed.
func Walk(ctx context.Context, c *modules.Call, dir, filter string) ([]Entry, error) {
	out, err := ask(ctx, c, Tree(dir, filter))
	if err == nil {
		err = out.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", dir, err)
	}
	var entries []Entry
	for record := range strings.SplitSeq(out.Stdout, endOfRecord) {
		if record == "" {
			continue
		}
		entry, err := parseEntry(record)
		if err != nil {
			return nil, err
		}
		entry.Path = strings.TrimSuffix(dir, "/") + strings.TrimPrefix(entry.Path, ".")
		entries = append(entries, entry)
	}
	return entries, nil
}
