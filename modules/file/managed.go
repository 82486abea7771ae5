package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/text/splitlines"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

func registerManaged(r *modules.Registry) {
	addState(r, modules.State[managedArgs]{
		Name: "file.managed",
		Help: "Keeps a file's contents, owner and mode. The file is replaced atomically, and keeps its ACL, extended attributes and SELinux context, " +
			"and its owner and mode unless they are given. Templates, and files that are compared line by line, may have up to 8 MiB; others any size.",
		Ignores: ignoring("keep_source", "file_mode", "env", "recurse", "force", "include_empty"),
		Decide:  withLabels(decideManaged), Grouped: true,
	})
}

// writeArgs say how a whole file is written.
type writeArgs struct {
	ownerArgs
	Mode           sourceMode    `salt:"mode" help:"The permissions, in octal, or keep for those of the source."`
	MakeDirs       bool          `salt:"makedirs" help:"Make missing parent directories, with the file's owner."`
	DirMode        hostfile.Mode `salt:"dir_mode" help:"The mode of those directories. By default, mode with search permission added."`
	Create         bool          `salt:"create" default:"true" help:"If false, a missing file stays missing."`
	ShowChanges    bool          `salt:"show_changes,alias=show_diff" default:"true" help:"If false, the changes hold no diff. Use this for secrets."`
	FollowSymlinks bool          `salt:"follow_symlinks" default:"true" help:"If false, a link is replaced by the file, instead of what it leads to."`
	Backup         backupMode    `salt:"backup" help:"minion keeps each replaced file below /var/cache/salt/minion/file_backup."`
	checkArgs
}

type managedArgs struct {
	Name           string      `salt:"name,required" help:"The file's absolute path."`
	Source         source.List `salt:"source" help:"Where the contents come from: salt://, a path on the host, or an http, https or ftp URL, which the host fetches. Of a list, the first that exists."`
	SourceHash     string      `salt:"source_hash" help:"The source's checksum, or the path or URL of a file of checksums. A URL needs this or skip_verify."`
	SourceHashName string      `salt:"source_hash_name" help:"The name to look for in a file of checksums."`
	SkipVerify     bool        `salt:"skip_verify" help:"Take a URL without a checksum. It is then fetched on every run."`
	UseETag        bool        `salt:"use_etag" help:"Without source_hash, the same as skip_verify."`
	VerifySSL      bool        `salt:"verify_ssl" default:"true" help:"Check the certificate of an https source."`

	Contents          modules.Value `salt:"contents" help:"The contents: text, or a list of lines."`
	ContentsPillar    []string      `salt:"contents_pillar" help:"The pillar key that holds the contents, or a list of keys."`
	ContentsGrains    []string      `salt:"contents_grains" help:"The grain that holds the contents, or a list of grains."`
	ContentsDelimiter string        `salt:"contents_delimiter" default:":" help:"What separates the parts of such a key."`
	ContentsNewline   bool          `salt:"contents_newline" default:"true" help:"End the contents with a newline."`
	AllowEmpty        bool          `salt:"allow_empty" default:"true" help:"If false, empty contents are an error."`
	encodingArgs
	templateArgs
	Replace bool `salt:"replace" default:"true" help:"If false, an existing file keeps its contents."`
	writeArgs
	reviewArgs
	labelArgs
}

func (a *managedArgs) literals() int {
	return count(a.Contents != nil, a.ContentsPillar != nil, a.ContentsGrains != nil)
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

func (a *managedArgs) Validate() error {
	switch {
	case a.literals()+count(a.Source.Sources != nil) > 1:
		return errors.New("file.managed takes only one of source, contents, contents_pillar and contents_grains")
	case a.Mode.keep && a.literals() > 0:
		return errors.New("'mode: keep' needs a source")
	}
	return a.check()
}

func decideManaged(ctx context.Context, c *modules.Call, a managedArgs) (modules.Decision, error) {
	path, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	a.templateArgs = a.withAccumulator(c, a.Name)
	file := wholeFile{c: c, path: path, writeArgs: a.writeArgs, replace: a.Replace}
	switch {
	case a.Source.Sources != nil:
		spec := source.Spec{
			Sources: a.Source.Sources, Hashes: a.Source.Hashes, Hash: a.SourceHash, HashName: a.SourceHashName, Target: path,
			SkipVerify: a.SkipVerify || (a.UseETag && a.SourceHash == ""), AnyCertificate: !a.VerifySSL,
		}
		file.useSource(spec, a.templateArgs)
	case a.literals() > 0:
		file.contents = func(ctx context.Context) (*source.Source, error) {
			text, err := a.literalText(ctx, c)
			return literal(path, text), err
		}
	}
	return a.decide(ctx, file)
}

// useSource takes the file's contents from a source, which may be a template.
func (f *wholeFile) useSource(spec source.Spec, template templateArgs) {
	c, path, args := f.c, f.path, f.writeArgs
	spec.HashLater = true
	f.fromSource, f.sourceProbes = true, spec.Probes()
	f.contents = func(ctx context.Context) (*source.Source, error) {
		from, err := source.Resolve(ctx, c, spec)
		if err != nil || !template.Template.jinja {
			return from, err
		}
		vars := modules.MapOf("name", path, "source", from.Name, "user", value.OrNone(args.User), "group", value.OrNone(args.Group), "mode", value.OrNone(string(args.Mode.Mode)))
		text, err := template.render(ctx, c, from, vars)
		if err != nil {
			return nil, fmt.Errorf("Unable to manage file: %w", err)
		}
		rendered := literal(from.Name, text)
		rendered.Mode = from.Mode
		return rendered, nil
	}
}

// literalText returns the contents that the state or the host's data hold.
func (a *managedArgs) literalText(ctx context.Context, c *modules.Call) (string, error) {
	contents, err := a.literalValue(ctx, c)
	if err != nil {
		return "", err
	}
	if !a.AllowEmpty && !value.Truth(contents) {
		return "", errors.New("The contents are empty, and allow_empty is false")
	}
	if binary, ok := contents.(string); ok && !utf8.ValidString(binary) {
		if a.Template.jinja {
			return "", errors.New("The contents are binary data, which cannot be a template")
		}
		return binary, nil
	}
	if list, ok := contents.(*value.List); ok && list.Len() == 0 {
		return "", errors.New("The contents are an empty list; write '' for an empty file")
	}
	var lines []string
	for _, part := range textsOf(contents) {
		lines = append(lines, splitlines.Split(part)...)
	}
	text := joinLines(lines)
	if !a.ContentsNewline {
		text = strings.TrimRight(text, "\n")
	}
	if a.Template.jinja && text != "" {
		if text, err = c.Files.Render(ctx, modules.Template{Text: text, Vars: a.variables(value.NewMap())}); err != nil {
			return "", fmt.Errorf("Unable to manage file: %w", err)
		}
	}
	return a.encode(text)
}

func (a *managedArgs) literalValue(ctx context.Context, c *modules.Call) (modules.Value, error) {
	if a.Contents != nil {
		return a.Contents, nil
	}
	keys, kind, load := a.ContentsPillar, "Pillar", c.Facts.Pillar
	if keys == nil {
		keys, kind, load = a.ContentsGrains, "Grain", c.Facts.Grains
	}
	data, err := load(ctx)
	if err != nil {
		return nil, err
	}
	var texts []string
	for _, key := range keys {
		found, ok := value.Traverse(data, key, cmp.Or(a.ContentsDelimiter, ":"))
		if !ok || found == nil {
			return nil, fmt.Errorf("%s %s does not exist", kind, key)
		}
		if len(keys) == 1 {
			return found, nil
		}
		texts = append(texts, value.Str(found))
	}
	return strings.Join(texts, "\n"), nil
}
