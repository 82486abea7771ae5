package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/runas"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// Command is a pip command that is being put together.
type Command struct {
	words    []string // of sh
	env      runas.Env
	packages []string
	bundle   source.Bundle
	bundled  []string
}

// NewCommand starts a command such as "install".
func NewCommand(words ...string) Command { return Command{words: []string{shell.Join(words...)}} }

// Flag adds an option without a value, if on.
func (cmd *Command) Flag(name string, on bool) {
	if on {
		cmd.words = append(cmd.words, shell.Quote(name))
	}
}

// Option adds an option for each value that is not empty.
func (cmd *Command) Option(name string, values ...string) {
	for _, v := range values {
		cmd.Flag(name+"="+v, v != "")
	}
}

// Private gives an option by its environment variable, since a URL may hold a password.
func (cmd *Command) Private(variable string, values ...string) {
	if joined := strings.Join(values, " "); joined != "" {
		cmd.env = append(cmd.env, runas.Variable{Name: variable, Value: joined})
	}
}

// Packages adds operands.
func (cmd *Command) Packages(packages ...string) { cmd.packages = append(cmd.packages, packages...) }

// Requirements adds requirements files, of the host or of the file roots.
func (cmd *Command) Requirements(ctx context.Context, c *modules.Call, files []string) error {
	for _, file := range files {
		word := shell.Quote(file)
		if strings.HasPrefix(file, "salt://") {
			var err error
			if word, err = cmd.addFile(ctx, c, file); err != nil {
				return err
			}
		}
		cmd.words = append(cmd.words, "--requirement="+word)
	}
	return nil
}

// inclusion finds the relative paths that a requirements file reads.
var inclusion = regexp.MustCompile(`(?m)^\s*(?:-[rc]\s*|--(?:requirement|constraint)[=\s]\s*)([^/\s:][^\s:]*)(?:\s|$)`)

func (cmd *Command) addFile(ctx context.Context, c *modules.Call, url string) (word string, err error) {
	text, word, err := cmd.bundle.Add(ctx, c, url)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("pip requirements file '%s' not found", url)
	} else if err != nil {
		return "", err
	}
	cmd.bundled = append(cmd.bundled, url)
	name, query, hasQuery := strings.Cut(strings.TrimPrefix(url, "salt://"), "?")
	for _, match := range inclusion.FindAllStringSubmatch(text, -1) {
		included := "salt://" + path.Join(path.Dir(name), match[1])
		if hasQuery {
			included += "?" + query
		}
		if !slices.Contains(cmd.bundled, included) {
			if _, err := cmd.addFile(ctx, c, included); err != nil {
				return "", err
			}
		}
	}
	return word, nil
}

// script takes further options as sh words.
func (cmd Command) script(further string) string {
	lines := append(cmd.env.Exports(), "run_pip "+strings.Join(cmd.words, " ")+further+" -- "+shell.Join(cmd.packages...))
	return cmd.bundle.Script() + strings.Join(lines, "\n")
}

// Index says where packages come from, and which. States embed it for its arguments.
type Index struct {
	IndexURL      string                `salt:"index_url" help:"The package index."`
	ExtraIndexURL []string              `salt:"extra_index_url" help:"Further indexes."`
	FindLinks     []string              `salt:"find_links" help:"Folders on the host, or pages, with packages."`
	NoIndex       bool                  `salt:"no_index" help:"Use find_links alone."`
	TrustedHost   []string              `salt:"trusted_host" help:"Servers to use without a valid certificate."`
	Cert          string                `salt:"cert" help:"A file on the host with the authorities to trust."`
	Proxy         string                `salt:"proxy" help:"A proxy's URL."`
	Timeout       signature.SecondsText `salt:"timeout" help:"Seconds that pip waits for a server."`
	PreReleases   bool                  `salt:"pre_releases" help:"Take pre-releases too."`
	NoDeps        bool                  `salt:"no_deps" help:"Leave out dependencies."`
	NoBinary      []string              `salt:"no_binary" help:"Packages to build from source, or :all:."`
}

var hasLogin = regexp.MustCompile(`://[^/]*@`)

// Install starts an install command.
func (i Index) Install() Command {
	cmd := NewCommand("install")
	cmd.Private("PIP_INDEX_URL", i.IndexURL)
	cmd.Private("PIP_EXTRA_INDEX_URL", i.ExtraIndexURL...)
	if !strings.EqualFold(i.Proxy, "false") {
		cmd.Private("PIP_PROXY", i.Proxy)
	}
	if links := Split(i.FindLinks); slices.ContainsFunc(links, hasLogin.MatchString) && !strings.Contains(strings.Join(links, ""), " ") {
		cmd.Private("PIP_FIND_LINKS", links...) // which pip splits at spaces
	} else {
		cmd.Option("--find-links", links...)
	}
	cmd.Option("--trusted-host", i.TrustedHost...)
	cmd.Option("--cert", i.Cert)
	cmd.Option("--timeout", string(i.Timeout))
	cmd.Option("--no-binary", i.NoBinary...)
	cmd.Flag("--no-index", i.NoIndex)
	cmd.Flag("--pre", i.PreReleases)
	cmd.Flag("--no-deps", i.NoDeps)
	return cmd
}

// Split reads a list that was written as one text with commas.
func Split(items []string) []string {
	if len(items) != 1 {
		return items
	}
	items = strings.Split(items[0], ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}
