package source

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// unhashedFiles are file roots that can leave a file's hash for later.
type unhashedFiles interface {
	OpenUnhashed(url string) (modules.Content, error)
}

// Below returns the URL of a path in a salt:// folder.
func Below(folder, name string) string {
	start, query, _ := strings.Cut(folder, "?")
	url := strings.TrimSuffix(start, "/") + "/" + name
	if query == "" && !strings.Contains(name, "?") {
		return url
	}
	return url + "?" + cmp.Or(query, "saltenv=") // so that no part of the name is taken for a query
}

func openInRoots(c *modules.Call, name string, hashLater bool) (*Source, error) {
	open := c.Files.Open
	if files, ok := c.Files.(unhashedFiles); ok && hashLater {
		open = files.OpenUnhashed
	}
	content, err := open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(fmt.Sprintf("Source file %s not found in saltenv '%s'", name, cmp.Or(c.Saltenv, "base")))
	}
	if err != nil {
		return nil, err
	}
	s := FromContent(name, content)
	if content.SHA256 == "" {
		s.hashed = func() (modules.Content, error) { return c.Files.Open(name) }
	}
	return s, nil
}

// completeSum hashes a file for which that was left for later.
func (s *Source) completeSum() error {
	if s.hashed == nil {
		return nil
	}
	content, err := s.hashed()
	if err != nil {
		return err
	}
	if content.Size != s.Size {
		return s.changed()
	}
	s.Sum.Hex, s.hashed = content.SHA256, nil
	return nil
}

// otherSums holds files' checksums by their SHA-256 and an algorithm, so that each is worked out once for all hosts.
var otherSums sync.Map

func (s *Source) sumInRoots(algorithm string) (hostfile.Sum, error) {
	if err := s.completeSum(); err != nil || algorithm == hostfile.SHA256 {
		return s.Sum, err
	}
	key := s.Sum.Hex + algorithm
	if known, found := otherSums.Load(key); found {
		return known.(hostfile.Sum), nil
	}
	reader, err := s.content.Open()
	if err != nil {
		return hostfile.Sum{}, err
	}
	defer reader.Close()
	hash := hostfile.Algorithms[algorithm]()
	if _, err := io.Copy(hash, reader); err != nil {
		return hostfile.Sum{}, err
	}
	sum := hostfile.Sum{Algorithm: algorithm, Hex: hex.EncodeToString(hash.Sum(nil))}
	otherSums.Store(key, sum)
	return sum, nil
}

func (s *Source) changed() error { return fmt.Errorf("%s changed during the run", s.Name) }
