package client

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// mark is random, so that no name or value in an answer can pass for it.
var mark = "plan-" + rand.Text()

// A client prints Begin before each answer, and OK after one that succeeded. Each follows a line break of its own.
var (
	Begin = mark + "-begin"
	OK    = mark + "-ok"
)

// Sessions merges questions for a database: all that have the same connection go to one run of its client.
// It returns the script for such a run. The connection is in any form that holds no line break.
type Sessions func(connection string, questions []string) string

// Subject is the subject of a probe whose kind is made of [Sessions].
func Subject(connection, question string) string { return connection + "\n" + question }

type session struct {
	connection string
	questions  []string
	places     []int // of the questions among the subjects
}

func sessionsOf(subjects []string) []*session {
	var all []*session
	byConnection := map[string]*session{}
	for i, subject := range subjects {
		connection, question, _ := strings.Cut(subject, "\n")
		s := byConnection[connection]
		if s == nil {
			s = &session{connection: connection}
			byConnection[connection], all = s, append(all, s)
		}
		s.questions, s.places = append(s.questions, question), append(s.places, i)
	}
	return all
}

// Script is as in [modules.ProbeKind].
func (script Sessions) Script(subjects []string) string {
	var text strings.Builder
	for _, s := range sessionsOf(subjects) {
		fmt.Fprintf(&text, "(\n%s\n) 2>&1\necho %s-end\n", script(s.connection, s.questions), mark)
	}
	return text.String()
}

// Split is as in [modules.ProbeKind]. A question that the client never came to is [Unavailable].
func Split(subjects []string, merged modules.Output) ([]modules.Output, error) {
	sessions, outputs := sessionsOf(subjects), strings.Split(merged.Stdout, mark+"-end\n")
	if len(outputs) != len(sessions)+1 {
		return nil, fmt.Errorf("the database's client gave no whole answer: %.200s", merged.Stderr)
	}
	answers := make([]modules.Output, len(subjects))
	for i, s := range sessions {
		parts := strings.Split(outputs[i], "\n"+Begin+"\n")
		for j, place := range s.places {
			if j+1 >= len(parts) {
				last := strings.ReplaceAll(parts[len(parts)-1], OK, "")
				answers[place] = modules.Output{Status: Unavailable, Stderr: cmp.Or(strings.TrimSpace(last), "The database's client ended early")}
			} else if rows, _, succeeded := strings.Cut(parts[j+1], "\n"+OK+"\n"); succeeded {
				answers[place] = modules.Output{Stdout: rows}
			} else {
				answers[place] = modules.Output{Status: 1, Stderr: parts[j+1]}
			}
		}
	}
	return answers, nil
}
