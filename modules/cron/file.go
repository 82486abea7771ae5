package cron

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

type fileArgs struct {
	Name           string `salt:"name,required" help:"The crontab: salt://, a path on the host, or a URL."`
	SourceHash     string `salt:"source_hash" help:"Its checksum, or a file of checksums. A URL needs one."`
	SourceHashName string `salt:"source_hash_name" help:"The name to look for in a file of checksums."`
	ownerArgs
	Template string       `salt:"template" help:"jinja renders the crontab as a template."`
	Context  *modules.Map `salt:"context" help:"Variables for the template, which win over defaults."`
	Replace  bool         `salt:"replace" default:"true" help:"If false, a crontab that is not empty stays."`
	Defaults *modules.Map `salt:"defaults" help:"Variables for the template."`
}

func (a fileArgs) Validate() error {
	if a.Template != "" && a.Template != "jinja" {
		return fmt.Errorf("the template format %s is not supported; only jinja is", a.Template)
	}
	return nil
}

func (a fileArgs) text(ctx context.Context, c *modules.Call) (string, error) {
	from, err := source.Resolve(ctx, c, source.Spec{Sources: []string{a.Name}, Hash: a.SourceHash, HashName: a.SourceHashName})
	if err != nil {
		return "", err
	}
	data, err := from.Read(ctx, c)
	if err != nil || a.Template == "" {
		return string(data), err
	}
	template := modules.Template{Text: string(data), Vars: modules.MapOf("source", from.Name, "user", a.User)}
	if from.InRoots() {
		template.URL = from.Name
	}
	for _, layer := range []*modules.Map{a.Defaults, a.Context} {
		for name, v := range layer.All() {
			template.Vars.Set(name, v)
		}
	}
	return c.Files.Render(ctx, template)
}

func file(ctx context.Context, c *modules.Call, a fileArgs) (modules.Decision, error) {
	old, err := read(ctx, c, a.User)
	if err != nil {
		return modules.Decision{}, err
	}
	if !a.Replace && old != "" {
		return decide.Settled("User %s already has a crontab. No changes made", a.User)
	}
	text, err := a.text(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	// cron refuses or skips a last line without its end.
	if text = withoutBanner(text); text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if text == old {
		return decide.Settled("Crontab for user %s is in the correct state", a.User)
	}
	diff := hostfile.Diff(cmp.Or(old, "\n"), text) // Salt shows no crontab as one empty line
	predicted := decide.Outcome(nil, "The following values are set to be changed:\ndiff: %s\n", diff)
	done := decide.Outcome(modules.MapOf("diff", diff), "Crontab for user %s was updated", a.User)
	return decide.Pending(predicted, done, func(ctx context.Context) error { return write(ctx, c, a.User, text) })
}
