// Package source finds what a state's source argument names: a file of the file
// roots (salt://), a file on the host (a path or file://), or a URL, which is
// fetched from the host's side.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Spec holds a state's arguments about its source.
type Spec struct {
	// Sources are tried in order. Hashes, if set, holds each one's own Hash, or "".
	Sources, Hashes []string
	// Hash is a checksum, or names a file of checksums, in which HashName picks the line.
	Hash, HashName string
	// Target is the file that the source is for. It picks the line if HashName does not.
	Target string
	// SkipVerify allows a URL without a checksum, and disregards Hash.
	SkipVerify bool
	// AnyCertificate turns off the check of a server's certificate.
	AnyCertificate bool
	// HashLater leaves the Sum of a large file of the roots empty until the file is
	// compared, read or fetched, so that hashing it delays none of those.
	HashLater bool
}

// Source is a source that was found.
type Source struct {
	// Name is the source as it was written, without a password.
	Name string
	// Sum is its checksum. For a URL that is not verified it is empty until the URL is fetched.
	Sum hostfile.Sum
	// Size is negative for a URL.
	Size int64
	// Mode is empty for a URL.
	Mode hostfile.Mode

	// One of these three is set, and hostPath also once a URL is in scratch space.
	content        *modules.Content
	hostPath       string
	url            string
	anyCertificate bool
	// hashed describes content again, with its hash. It is set while Sum lacks that.
	hashed func() (modules.Content, error)
}

// notFound is an error that matches fs.ErrNotExist.
type notFound string

func (e notFound) Error() string        { return string(e) }
func (e notFound) Is(target error) bool { return target == fs.ErrNotExist }

// Resolve returns the first source that exists. If there is none, the error matches [fs.ErrNotExist].
// If the last source is a URL, it is returned without asking its server.
func Resolve(ctx context.Context, c *modules.Call, spec Spec) (*Source, error) {
	for i, name := range spec.Sources {
		s, err := open(ctx, c, name, spec)
		if err == nil && s.url != "" && i < len(spec.Sources)-1 {
			err = s.reachable(ctx, c)
		}
		if errors.Is(err, fs.ErrNotExist) && len(spec.Sources) > 1 {
			continue
		}
		if err != nil {
			return nil, err
		}
		if i < len(spec.Hashes) {
			spec.Hash = cmp.Or(spec.Hashes[i], spec.Hash)
		}
		return s, s.expect(ctx, c, spec)
	}
	err := error(notFound("none of the specified sources were found"))
	if slices.ContainsFunc(spec.Sources, func(name string) bool { return !strings.HasPrefix(name, "salt://") }) {
		err = decide.NotReady(err)
	}
	return nil, err
}

// Probes returns what [Resolve] will ask first, for a caller that has probes of its own.
func (spec Spec) Probes() []modules.Probe {
	var probes []modules.Probe
	for _, name := range spec.Sources {
		if path, ok := HostPath(name); ok {
			probes = append(probes, hostfile.Stat(path), hostfile.Hash(path))
		}
	}
	return probes
}

// HostPath returns the path that a source names, if it is a file on the host.
func HostPath(name string) (string, bool) {
	path := strings.TrimPrefix(name, "file://")
	return path, strings.HasPrefix(path, "/")
}

func open(ctx context.Context, c *modules.Call, name string, spec Spec) (*Source, error) {
	if path, ok := HostPath(name); ok {
		return openOnHost(ctx, c, name, path)
	}
	switch scheme, _, _ := strings.Cut(name, "://"); strings.ToLower(scheme) {
	case "salt":
		return openInRoots(c, name, spec.HashLater)
	case "http", "https", "ftp":
		parsed, err := url.Parse(name)
		if err != nil {
			return nil, fmt.Errorf("the source is not a valid URL: %w", errors.Unwrap(err))
		}
		if parsed.User != nil {
			parsed.User = url.User("redacted")
			return &Source{Name: strings.Replace(parsed.String(), "redacted@", "<redacted>@", 1), Size: -1, url: name, anyCertificate: spec.AnyCertificate}, nil
		}
		return &Source{Name: name, Size: -1, url: name, anyCertificate: spec.AnyCertificate}, nil
	case strings.ToLower(name), "file":
		return nil, notFound(fmt.Sprintf("Local file source %s does not exist", name))
	default:
		return nil, fmt.Errorf("%s:// sources are not supported; use salt://, http(s)://, ftp:// or a path on the host", scheme)
	}
}

func openOnHost(ctx context.Context, c *modules.Call, name, path string) (*Source, error) {
	if _, err := c.Host.Look(ctx, hostfile.Stat(path), hostfile.Hash(path)); err != nil {
		return nil, err
	}
	info, err := hostfile.Lookup(ctx, c, path)
	switch {
	case err != nil:
		return nil, err
	case !info.Exists():
		return nil, decide.NotReady(notFound(fmt.Sprintf("Local file source %s does not exist", path)))
	case !info.IsFile():
		return nil, fmt.Errorf("Local file source %s is not a regular file", path)
	}
	sum, err := hostfile.SumOf(ctx, c, info.Entry, hostfile.SHA256)
	return &Source{Name: name, Sum: sum, Size: info.Size, Mode: info.Mode, hostPath: path}, err
}

// FromContent returns the Source of data on the controller.
func FromContent(name string, content modules.Content) *Source {
	sum := hostfile.Sum{Algorithm: hostfile.SHA256, Hex: content.SHA256}
	return &Source{Name: name, Sum: sum, Size: content.Size, Mode: hostfile.ModeOf(uint32(content.Mode.Perm())), content: &content}
}

// IsURL reports whether the source must be downloaded.
func (s *Source) IsURL() bool { return s.url != "" }

// InRoots reports whether the source is on the controller.
func (s *Source) InRoots() bool { return s.content != nil }

// IsHeldBy reports whether a file on the host has the source's contents.
func (s *Source) IsHeldBy(ctx context.Context, c *modules.Call, file hostfile.Entry) (bool, error) {
	if !file.MayHold(s.Size) {
		return false, nil
	}
	if s.IsURL() && s.Sum.Hex == "" {
		if _, err := s.OnHost(ctx, c); err != nil {
			return false, err
		}
	}
	// Controller and host hash their copies at the same time.
	var hashing errgroup.Group
	if s.hashed != nil {
		hashing.Go(s.completeSum)
	}
	have, err := hostfile.SumOf(ctx, c, file, s.Sum.Algorithm)
	err = cmp.Or(hashing.Wait(), err)
	return have == s.Sum, err
}

// Read returns the contents, if they are at most [hostfile.MaxText] bytes.
func (s *Source) Read(ctx context.Context, c *modules.Call) ([]byte, error) {
	if s.content == nil {
		path, err := s.OnHost(ctx, c)
		if err != nil {
			return nil, err
		}
		text, err := hostfile.ReadText(ctx, c, path)
		return []byte(text), err
	}
	if s.Size > hostfile.MaxText {
		return nil, fmt.Errorf("%s is %w", s.Name, hostfile.ErrTooLarge)
	}
	if err := s.completeSum(); err != nil {
		return nil, err
	}
	reader, err := s.content.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data, err := io.ReadAll(io.LimitReader(reader, s.Size+1))
	if err == nil && hostfile.SumData(hostfile.SHA256, data).Hex != s.Sum.Hex {
		err = s.changed()
	}
	return data, err
}

// Sample returns enough of the contents for [hostfile.IsText].
func (s *Source) Sample(ctx context.Context, c *modules.Call) (string, error) {
	if s.content == nil {
		path, err := s.OnHost(ctx, c)
		if err != nil {
			return "", err
		}
		return hostfile.Sample(ctx, c, hostfile.Entry{Path: path, Size: s.Size})
	}
	reader, err := s.content.Open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	data, err := io.ReadAll(io.LimitReader(reader, hostfile.SampleSize))
	return string(data), err
}

// OnHost returns a path at which the host can read the source: its own, or one in scratch space.
func (s *Source) OnHost(ctx context.Context, c *modules.Call) (string, error) {
	if s.hostPath != "" {
		return s.hostPath, nil
	}
	path, err := s.Fetch(ctx, c, "")
	if err == nil {
		s.hostPath = path
	}
	return path, err
}

// Fetch puts the source in a new private file in dir ("" for scratch space), as [modules.Host.Stage] does.
func (s *Source) Fetch(ctx context.Context, c *modules.Call, dir string) (string, error) {
	if s.content != nil {
		path, err := c.Host.Stage(ctx, *s.content, dir)
		if err != nil {
			return "", err
		}
		return path, s.completeSum()
	}
	path, err := c.Host.Stage(ctx, hostfile.ContentOf(nil), dir)
	if err != nil {
		return "", err
	}
	if s.hostPath == "" {
		return s.download(ctx, c, path, dir)
	}
	script := "cat " + hostfile.Word(s.hostPath) + " >" + hostfile.Word(path)
	return path, c.Do(ctx, modules.Action{Name: "copy " + path, Script: script, Repeatable: true, Harmless: true})
}

// Fill makes the source the contents of a change, by the cheapest way.
func (s *Source) Fill(ctx context.Context, c *modules.Call, change *hostfile.Change) error {
	var err error
	switch {
	case s.hostPath != "":
		change.From = s.hostPath
	case s.content != nil && s.Size <= hostfile.MaxInline:
		change.Data, err = s.Read(ctx, c)
	default:
		change.Stage = func(ctx context.Context, dir string) (string, error) { return s.Fetch(ctx, c, dir) }
	}
	return err
}
