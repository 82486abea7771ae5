package check

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/transport"
	"github.com/sshplan/sshplan/internal/value"
)

// useControllerGrains gives the controller its real grains, and reports whether they could be read.
func (c *checker) useControllerGrains(ctx context.Context) bool {
	grains := c.controllerGrains(ctx)
	if grains != nil {
		c.job.Controller.SetGrains(grains.Clone(), nil)
	}
	return grains != nil
}

// controllerGrains reads this machine's grains, which a plan gets when it runs. They are nil if they cannot be read.
func (c *checker) controllerGrains(ctx context.Context) *value.Map {
	if c.ownGrains != nil {
		return c.ownGrains
	}
	j := job.Unrecorded(c.job.Project, "", &transport.Offline{}, transport.Local)
	defer j.Close()
	s := session.Unrecorded(j, j.Controller)
	defer s.Close()
	c.ownGrains, _ = call.Unrecorded(s).Facts().Grains(ctx)
	return c.ownGrains
}
