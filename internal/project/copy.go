package project

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/sshplan/sshplan/modules/transfer"
)

// CommandCopy is "plan cp".
const CommandCopy = "cp"

// Copy is what "plan cp" names, besides its target.
type Copy struct {
	// Fetch says that the one source is on the hosts. Otherwise the destination is.
	Fetch       bool     `json:"fetch,omitempty"`
	Sources     []string `json:"sources"`
	Destination string   `json:"destination"`
	// Stamp tells whether the sources to send are as they were when the job began.
	Stamp string `json:"stamp,omitempty"`
}

// Direction returns "send" or "fetch".
func (c *Copy) Direction() string {
	if c.Fetch {
		return "fetch"
	}
	return "send"
}

// HostPath returns the side of the copy that is on the hosts.
func (c *Copy) HostPath() string {
	if c.Fetch {
		return c.Sources[0]
	}
	return c.Destination
}

// Words returns the copy as it was typed, with the controller's files by their base names.
func (c *Copy) Words(target string) []string {
	if c.Fetch {
		return []string{target + ":" + c.Sources[0], filepath.Base(c.Destination)}
	}
	var words []string
	for _, source := range c.Sources {
		words = append(words, filepath.Base(filepath.Clean(source)))
	}
	return append(words, target+":"+c.Destination)
}

// Unstamped returns a copy that takes the sources as they are now. It is nil for nil.
func (c *Copy) Unstamped() *Copy {
	if c == nil {
		return nil
	}
	return &Copy{Fetch: c.Fetch, Sources: c.Sources, Destination: c.Destination}
}

// withLocalPaths returns the copy with change applied to its paths on the controller. It is nil for nil.
func (c *Copy) withLocalPaths(change func(string) string) *Copy {
	if c == nil {
		return nil
	}
	changed := *c
	if c.Fetch {
		changed.Destination = change(c.Destination)
		return &changed
	}
	changed.Sources = slices.Clone(c.Sources)
	for i, source := range c.Sources {
		changed.Sources[i] = change(source)
		if name := filepath.Base(source); name == "." || name == ".." { // it stands for the folder's contents
			changed.Sources[i] += string(filepath.Separator) + "."
		}
	}
	return &changed
}

// openCopy lists what is to be sent, and stamps the request with that.
func (p *Project) openCopy() (err error) {
	c := p.Request.Copy
	switch {
	case p.Request.Command != CommandCopy:
		return nil
	case c == nil || len(c.Sources) == 0:
		return errors.New("there is nothing to copy")
	case c.Fetch:
		p.Command.Copy, err = transfer.Fetch(c.Sources[0], c.Destination)
		return err
	}
	earlier := c.Stamp
	if p.Command.Copy, c.Stamp, err = transfer.Send(c.Sources, c.Destination, p.Warn); err == nil && earlier != "" && earlier != c.Stamp {
		return errors.New("the files to send have changed since the job began. Pass --accept-changes to send them as they are now; " +
			"hosts that have succeeded keep what they got")
	}
	return err
}
