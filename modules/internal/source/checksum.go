package source

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// expect applies source_hash.
func (s *Source) expect(ctx context.Context, c *modules.Call, spec Spec) error {
	if spec.SkipVerify || (spec.Hash == "" && !s.IsURL()) {
		return nil
	}
	if s.InRoots() {
		// Salt's get_managed passes over it, so trees that work there have stale ones.
		if err := s.checkInRoots(ctx, c, spec); err != nil {
			c.Log(modules.Warning, fmt.Sprintf("%s. As in Salt, a salt:// source is used whatever its source_hash is.", strings.TrimSuffix(err.Error(), ".")))
		}
		return nil
	}
	if spec.Hash == "" {
		return fmt.Errorf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify to True", s.Name)
	}
	want, err := s.wantedSum(ctx, c, spec)
	if err != nil {
		return err
	}
	if s.IsURL() {
		s.Sum = want
		return nil
	}
	have, err := hostfile.SumOf(ctx, c, hostfile.Entry{Path: s.hostPath, Size: s.Size}, want.Algorithm)
	if err != nil {
		return err
	}
	return s.compare(want, have)
}

// checkInRoots holds a file of the roots against a checksum that is at hand without the host.
func (s *Source) checkInRoots(ctx context.Context, c *modules.Call, spec Spec) error {
	if namesFile(spec.Hash) && !strings.HasPrefix(spec.Hash, "salt://") {
		return fmt.Errorf("%s was not checked against its file of checksums, which is outside the file roots", s.Name)
	}
	want, err := s.wantedSum(ctx, c, spec)
	if err != nil {
		return err
	}
	have, err := s.sumInRoots(want.Algorithm)
	if err != nil {
		return err
	}
	return s.compare(want, have)
}

func namesFile(hash string) bool {
	return strings.HasPrefix(hash, "/") || strings.Contains(hash, "://")
}

func (s *Source) compare(want, have hostfile.Sum) error {
	if have == want {
		return nil
	}
	return fmt.Errorf("Specified %s checksum for %s (%s) does not match actual checksum (%s)", want.Algorithm, s.Name, want.Hex, have.Hex)
}

func (s *Source) wantedSum(ctx context.Context, c *modules.Call, spec Spec) (hostfile.Sum, error) {
	if !namesFile(spec.Hash) {
		return parseSum(spec.Hash)
	}
	list, err := open(ctx, c, spec.Hash, spec)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("Source hash file %s not found", spec.Hash)
		if _, onHost := HostPath(spec.Hash); onHost {
			err = decide.NotReady(err)
		}
	}
	if err != nil {
		return hostfile.Sum{}, err
	}
	data, err := list.Read(ctx, c)
	if err != nil {
		return hostfile.Sum{}, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return hostfile.Sum{}, fmt.Errorf("%s: %w", list.Name, err)
	}
	address, _, _ := strings.Cut(s.Name, "?")
	sum, found := pickSum(text, spec.HashName, spec.Target, address)
	if !found {
		return sum, fmt.Errorf("Source hash file %s holds no checksum", list.Name)
	}
	return sum, nil
}

// parseSum reads HEX or ALGORITHM=HEX. The length tells the algorithm.
func parseSum(text string) (hostfile.Sum, error) {
	named, digits, hasName := strings.Cut(strings.ToLower(text), "=")
	if !hasName {
		digits = named
	}
	digits = strings.TrimSpace(digits)
	if raw, err := hex.DecodeString(digits); err == nil {
		for algorithm, newHash := range hostfile.Algorithms {
			if newHash().Size() == len(raw) && (!hasName || strings.TrimSpace(named) == algorithm) {
				return hostfile.Sum{Algorithm: algorithm, Hex: digits}, nil
			}
		}
	}
	return hostfile.Sum{}, fmt.Errorf("Source hash %s format is invalid. Give a checksum (md5, sha1, sha224, sha256, sha384 or sha512), "+
		"alone or as TYPE=CHECKSUM, or the path or URL of a file of checksums.", text)
}

var hexWord = regexp.MustCompile(`(?i)(?:^|[^a-z0-9])([a-f0-9]{32,128})(?:[^a-z0-9]|$)`)

// pickSum returns the checksum on the line about the first of names that has
// one, or else the first checksum, as Salt's extract_hash does.
func pickSum(text string, names ...string) (hostfile.Sum, bool) {
	var best hostfile.Sum
	bestRank := len(names) + 1
	for line := range strings.Lines(text) {
		match := hexWord.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		rank := 0
		for rank < len(names) && !isAbout(strings.TrimSpace(line), names[rank], rank == 0) {
			rank++
		}
		if sum, err := parseSum(match[1]); err == nil && rank < bestRank {
			best, bestRank = sum, rank
		}
	}
	return best, best.Hex != ""
}

// isAbout knows the lines of sha256sum, with or without --tag, and lines that start with the name.
func isAbout(line, name string, wholeName bool) bool {
	if name == "" {
		return false
	}
	if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, " \t") == 0 {
		return true
	}
	separators := " \t*"
	if !wholeName {
		name, separators = path.Base(name), separators+`/\`
	}
	before, ok := strings.CutSuffix(line, name)
	return (ok && before != "" && strings.ContainsAny(before[len(before)-1:], separators)) || strings.Contains(line, "("+name+")")
}
