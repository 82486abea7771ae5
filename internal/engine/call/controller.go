package call

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

// CallOnController calls a function as a Salt master would: on the controller, with the frame's facts. It is not on the record.
func (f *Frame) CallOnController(ctx context.Context, function string, args modules.Args) (value.Value, error) {
	j := f.Job()
	s := session.Open(j, j.Controller, session.Terms{Tape: record.Unrecorded(j.JID), Secrets: f.Session.Secrets})
	defer s.Close()
	local := Unrecorded(s)
	local.View, local.Depth = f.View, f.Depth
	c := local.Module()
	c.Facts = f.Facts()
	ret, err := local.callForUser(ctx, c, function, args, false)
	return ret.Value, err
}

// MatchesAs is Matches for a host of another ID. As in Salt, grains and pillar stay this host's.
func (f Facts) MatchesAs(ctx context.Context, id string, expression value.Value, targetType string) (bool, error) {
	hosts := f.frame.Job().Inventory
	target, err := hosts.ParseTarget(expression, targetType)
	if err != nil {
		return false, err
	}
	other := *f.node().Host
	other.Endpoint.Name, other.Groups = id, nil
	if hosts != nil && hosts.Host(id) != nil {
		other.Groups = hosts.Host(id).Groups
	}
	return target.Match(ctx, &other, inventory.Facts{Grains: f.Grains, Pillar: f.Pillar})
}
