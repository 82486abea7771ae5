package call

import (
	"context"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

// onController works on the controller for a host's frame, and with that host's facts, as a Salt master does for pillar.
// Its calls share one session, and so one Python. None of them is on the record.
type onController struct {
	host  *Frame
	local *Frame // nil until it is needed
}

func (f *Frame) controller() *onController { return &onController{host: f} }

// open returns the frame for one call, and what its module is given.
func (o *onController) open() (*Frame, *modules.Call) {
	if j := o.host.Job(); o.local == nil {
		o.local = Unrecorded(session.Open(j, j.Controller, session.Terms{Tape: record.Unrecorded(j.JID), Secrets: o.host.Session.Secrets}))
		o.local.View, o.local.Depth = o.host.View, o.host.Depth
	}
	c := o.local.Module()
	c.Facts = o.host.Facts()
	return o.local, c
}

func (o *onController) close() {
	if o.local != nil {
		o.local.Session.Close()
	}
}

// call stands behind the "salt" of pillar files.
func (o *onController) call(ctx context.Context, function string, args modules.Args) (value.Value, error) {
	local, c := o.open()
	ret, err := local.callForUser(ctx, c, function, args, false)
	return ret.Value, err
}

func (o *onController) Run(ctx context.Context, script sls.Script) (value.Value, error) {
	local, c := o.open()
	return local.runScript(ctx, c, script)
}

func (o *onController) Loads(ctx context.Context, function string) (bool, error) {
	if !o.host.Job().Python.Conditional(function) {
		return true, nil
	}
	local, c := o.open()
	return local.loads(ctx, c, function)
}

// CallOnController calls a function as a Salt master would: on the controller, with the frame's facts. It is not on the record.
func (f *Frame) CallOnController(ctx context.Context, function string, args modules.Args) (value.Value, error) {
	controller := f.controller()
	defer controller.close()
	return controller.call(ctx, function, args)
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
