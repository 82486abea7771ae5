package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sshplan/sshplan/modules"
)

// unhashedFiles are file roots that can leave a file's hash for later.
type unhashedFiles interface {
	OpenUnhashed(url string) (modules.Content, error)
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

func (s *Source) changed() error { return fmt.Errorf("%s changed during the run", s.Name) }
