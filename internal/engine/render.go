package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/internal/value"
)

// RenderRequest asks for the text of one file.
type RenderRequest struct {
	Target, File string
	// Kind may be "", which goes by the file's place and extension.
	Kind sls.FileKind
	// Context holds further variables, and may be nil.
	Context *value.Map
	// Words are Salt's saltenv=, pillarenv=, pillar= and test=.
	Words   []string
	Options Options
}

// Rendered is what a file gives for one host, with its secrets masked.
type Rendered struct {
	Host, Text string
	// Failure says why there is no text, and NoData why the text of a state or pillar file cannot be read.
	Failure, NoData string
}

// Render renders a file for each host of a target. It stores no job, and connects only where the file asks the host.
func (e *Engine) Render(ctx context.Context, r RenderRequest) ([]Rendered, error) {
	p, err := e.open(ctx, Request{Command: project.CommandRender, Target: r.Target, Subject: r.File, Words: r.Words, Options: r.Options}, project.NeedsAll)
	if err != nil {
		return nil, err
	}
	view, err := viewOf(p.Command)
	if err != nil {
		return nil, err
	}
	file, err := p.Tree.Find(p.Request.Subject, r.Kind, view.Saltenv, view.Pillarenv)
	if err != nil {
		return nil, err
	}
	target, err := p.ParseTarget(r.Target, "")
	if err != nil {
		return nil, err
	}
	j := e.unrecorded(p)
	defer j.Close()
	picked := fanout.Select(ctx, j, target).Narrow(ctx, j, p.Limit)
	answers := fanout.Each(j, picked.Hosts, func(s *session.Session) (text sls.Text, err error) {
		if err := picked.Undecided[s.Node.ID()]; err != nil {
			return text, err
		}
		frame := call.Unrecorded(s)
		frame.View = new(view)
		err = call.Protect(func() (err error) {
			text, err = frame.TextOf(ctx, file, r.Context)
			return err
		})
		return text, cmp.Or(s.Fate().Lost, err)
	})
	// Only now are all secrets known, and one host's text may hold another's.
	all := make([]Rendered, len(answers))
	for i, answer := range answers {
		all[i] = masked(j.Secrets, answer)
	}
	return all, nil
}

func viewOf(c project.Command) (call.View, error) {
	view := call.View{Overrides: c.Pillar, Test: c.Test}
	if c.Args.Positional.Len() > 0 {
		return view, errors.New("it renders one file at a time")
	}
	for key, word := range c.Args.Named.All() {
		switch key {
		case "saltenv":
			view.Saltenv = value.Str(word)
		case "pillarenv":
			view.Pillarenv = value.Str(word)
		default:
			return view, fmt.Errorf("there is no word %s=; there are saltenv=, pillarenv=, pillar= and test=, and --context gives a template variables", value.Str(key))
		}
	}
	return view, nil
}

func masked(secrets *secret.Scope, answer fanout.Answer[sls.Text]) Rendered {
	rendered, text := Rendered{Host: answer.Host}, answer.Value
	if answer.Err != nil {
		rendered.Failure = secrets.Mask(answer.Err.Error())
		return rendered
	}
	if text.NoData != nil {
		rendered.NoData = secrets.Mask(text.NoData.Error())
	}
	// YAML can fold or escape a secret, which the text then spells in a way that no mask knows.
	disguised := false
	data := mapTexts(text.Data, func(leaf string) string {
		hidden := secrets.Mask(leaf)
		for line := range strings.Lines(leaf) {
			disguised = disguised || (hidden != leaf && !strings.Contains(text.Text, strings.TrimSpace(line)))
		}
		return hidden
	})
	if disguised {
		text.Text = "# Written anew from its data, since a secret could not be masked in the text.\n" + strings.TrimSuffix(saltyaml.Dump(data, saltyaml.DumpOptions{}), "\n") + "\n"
	}
	rendered.Text = secrets.Mask(text.Text)
	return rendered
}

// mapTexts returns data with change applied to each text that is no key.
func mapTexts(data value.Value, change func(string) string) value.Value {
	switch data := data.(type) {
	case string:
		return change(data)
	case *value.List:
		changed := value.NewList()
		for _, item := range data.Items {
			changed.Append(mapTexts(item, change))
		}
		return changed
	case *value.Map:
		changed := value.NewMap()
		for key, item := range data.All() {
			changed.Set(key, mapTexts(item, change))
		}
		return changed
	}
	return data
}
