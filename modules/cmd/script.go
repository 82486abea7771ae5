package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/runas"
	"github.com/sshplan/sshplan/modules/internal/source"
)

type scriptArgs struct {
	Source []string    `salt:"source,required" help:"The script: a salt:// URL, an http(s) URL or a path on the host. Of a list, the first that exists."`
	Args   commandLine `salt:"args" help:"The script's arguments: shell text, or a list of words."`
	settings
	scriptOptions
}

type scriptOptions struct {
	Defaults   *modules.Map `salt:"defaults" help:"Variables for the template."`
	Context    *modules.Map `salt:"context" help:"Variables for the template, over the defaults."`
	SourceHash string       `salt:"source_hash" help:"A checksum that a script from a URL must have."`
}

func (a scriptArgs) run(ctx context.Context, c *modules.Call, harmless bool, keeps []modules.Thing) (outcome, error) {
	arguments, err := a.forShell(string(a.Args))
	if err != nil {
		return outcome{}, err
	}
	inEnv := *c
	inEnv.Saltenv = cmp.Or(a.Saltenv, c.Saltenv)
	file, err := a.place(ctx, &inEnv)
	if errors.Is(err, fs.ErrNotExist) {
		return outcome{retcode: 1, missing: fmt.Sprintf("Unable to cache script %s from saltenv '%s'", strings.Join(a.Source, ", "), inEnv.Saltenv)}, nil
	} else if err != nil {
		return outcome{}, err
	}
	script := invocation{
		settings: a.settings, label: file.name, harmless: harmless, keeps: keeps, piped: runas.ReopensOutput(file.text + arguments),
		preamble: "exec 7<" + shell.Quote(file.onHost) + "\n",
		text:     copyScript.With(shell.Vars{"plan_name": fileName(file.name), "plan_shell": cmp.Or(a.Shell, "/bin/sh")}) + `"$@" ` + arguments + "\n",
	}
	if !runas.IsBourne(a.Shell) {
		script.Shell = ""
	}
	return script.run(ctx, c)
}

// scriptFile is a script that the host can read.
type scriptFile struct {
	name, onHost string
	text         string // if the controller has it at no cost
}

func (a scriptArgs) place(ctx context.Context, c *modules.Call) (scriptFile, error) {
	found, err := source.Resolve(ctx, c, source.Spec{Sources: a.Source, Hash: a.SourceHash, SkipVerify: a.SourceHash == ""})
	if err != nil {
		return scriptFile{}, err
	}
	file := scriptFile{name: found.Name}
	if a.Template != "" {
		if file.text, err = a.render(ctx, c, found); err == nil {
			file.onHost, err = c.Host.Stage(ctx, hostfile.ContentOf([]byte(file.text)), "")
		}
		return file, err
	}
	if found.InRoots() && found.Size <= hostfile.MaxText {
		text, err := found.Read(ctx, c)
		if err != nil {
			return file, err
		}
		file.text = string(text)
	}
	file.onHost, err = found.OnHost(ctx, c)
	return file, err
}

func (a scriptArgs) render(ctx context.Context, c *modules.Call, found *source.Source) (string, error) {
	template := modules.Template{URL: found.Name, Vars: value.NewMap()}
	for _, vars := range []*modules.Map{a.Defaults, a.Context} {
		for key, content := range vars.All() {
			template.Vars.Set(key, content)
		}
	}
	if !found.InRoots() {
		text, err := found.Read(ctx, c)
		if err != nil {
			return "", err
		}
		template.URL, template.Text = "", string(text)
	} else if a.Saltenv != "" && !strings.Contains(template.URL, "?saltenv=") {
		template.URL += "?saltenv=" + a.Saltenv
	}
	return c.Files.Render(ctx, template)
}

// fileName keeps the source's extension, which some interpreters need.
func fileName(sourceName string) string {
	withoutQuery, _, _ := strings.Cut(sourceName, "?")
	return "script" + path.Ext(withoutQuery)
}
