package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

type renderCommand struct {
	Target  string   `arg:"" complete:"hosts" help:"The hosts."`
	File    string   `arg:"" help:"A state file, pillar file or template: its path, a salt:// URL, or an SLS name."`
	Words   []string `arg:"" optional:"" name:"k=v" help:"saltenv=ENV, pillarenv=ENV, pillar='{...}'."`
	As      string   `enum:",states,pillar,template" default:"" placeholder:"KIND" help:"What the file is: states, pillar or template. Default: by its folder and extension."`
	Context string   `placeholder:"YAML" help:"Variables for a template, as a state's context gives them."`
	Limit   string   `placeholder:"TARGET" project:"" complete:"hosts" help:"Only hosts that match this too."`
	renderFlags
}

func (*renderCommand) Help() string {
	return `It prints the text after Jinja and before YAML, with secrets masked. It connects only if the file asks the host.

Examples:

    plan render web1 app.yaml
    plan render 'web*' pillar/sizes.yaml
    plan render web1 salt://nginx/nginx.conf.j2 --context '{port: 8080}'`
}

func (c *renderCommand) Run(s *session) error {
	if err := s.outputOptions().Validate(); err != nil {
		return err
	}
	given, err := saltyaml.Load(c.Context, saltyaml.Options{File: "--context"})
	variables, isMap := given.(*value.Map)
	if err == nil && given != nil && !isMap {
		err = errors.New("--context must be a map, such as '{port: 8080}'")
	}
	if err != nil {
		return err
	}
	ctx, cancel := s.untilInterrupt()
	defer cancel()
	e, progress := s.newEngine()
	all, err := e.Render(ctx, engine.RenderRequest{
		Target: c.Target, File: c.File, Kind: sls.FileKind(c.As), Context: variables, Words: c.Words,
		Options: s.options(jobFlags{rolloutFlags: rolloutFlags{Limit: c.Limit}, renderFlags: c.renderFlags}),
	})
	progress.Close()
	if err != nil {
		return err
	}
	if len(all) == 0 {
		complain(s.Stderr, fmt.Errorf("no host matches '%s'; 'plan hosts' lists them all", c.Target))
		return exitStatus(result.ExitNoMatch)
	}
	return s.printRendered(all)
}

func (s *session) printRendered(all []engine.Rendered) (err error) {
	groups := groupRendered(all)
	if s.Out == output.JSON || s.Out == output.YAML {
		err = output.PrintValue(s.Stdout, describeRendered(all), s.outputOptions())
	} else {
		err = printTexts(s.Stdout, groups, len(all) > 1)
	}
	for _, g := range groups {
		switch hosts := words.Some(g.hosts, namedHosts); {
		case g.Failure != "":
			fmt.Fprintln(s.Stderr, words.Clean(hosts+": "+g.Failure))
			err = exitStatus(result.ExitFailed)
		case g.NoData != "":
			fmt.Fprintln(s.Stderr, words.Clean("warning: "+hosts+": the text cannot be read as data: "+g.NoData))
		}
	}
	return err
}

// renderedGroup is the hosts for which a file gives the same.
type renderedGroup struct {
	engine.Rendered
	hosts []string
}

func groupRendered(all []engine.Rendered) (groups []*renderedGroup) {
	known := map[engine.Rendered]*renderedGroup{}
	for _, rendered := range all {
		host := rendered.Host
		if rendered.Host = ""; known[rendered] == nil {
			known[rendered] = &renderedGroup{Rendered: rendered}
			groups = append(groups, known[rendered])
		}
		known[rendered].hosts = append(known[rendered].hosts, host)
	}
	return groups
}

func printTexts(w io.Writer, groups []*renderedGroup, withNames bool) error {
	for _, g := range groups {
		if g.Failure != "" {
			continue
		}
		text := words.Clean(g.Text)
		if withNames {
			text = "==> " + words.Some(g.hosts, len(g.hosts)) + " <==\n" + strings.TrimSuffix(text, "\n") + "\n"
		}
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
	}
	return nil
}

func describeRendered(all []engine.Rendered) *value.Map {
	byHost := value.NewMap()
	for _, rendered := range all {
		if rendered.Failure != "" {
			byHost.Set(rendered.Host, value.MapOf("error", rendered.Failure))
		} else {
			byHost.Set(rendered.Host, value.MapOf("text", rendered.Text))
		}
	}
	return byHost
}
