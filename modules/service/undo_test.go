package service_test

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

// describe returns a script that says whether the service runs.
func (s initSystem) describe() string {
	return "if " + s.do("status") + " >/dev/null 2>&1; then echo app runs; else echo app is down; fi"
}

// testUndo begins and ends with the service stopped.
func (s initSystem) testUndo(t *testing.T, p *plantest.Project) {
	p.Sh(s.do("start"))
	defer p.Sh(s.do("stop") + "; : >/run/app.log")
	orders := func(sls string) string {
		p.Sh(": >/run/app.log")
		p.ApplyAndUndo(plantest.Lifecycle{SLS: sls, Snapshot: s.describe()})
		return p.Sh("xargs </run/app.log")
	}
	const conf = "conf: {file.managed: [name: /etc/app.conf, contents: new]}\n"
	plantest.Want(t, orders(conf+"app: {service.running: [reload: true, watch: [conf]]}"), "'reload reload'")
	plantest.Want(t, orders(conf+"app: {service.running: [listen: [conf]]}"), "'start start'")
	// The service can start again only once the file is gone.
	plantest.Want(t, orders("conf: {file.managed: [name: /run/app.broken, contents: x]}\napp: {service.running: [watch: [conf]]}"), "'start start'")

	p.ApplyUndoable(conf + "app: {service.running: [watch: [conf]]}")
	p.Sh(s.do("stop"))
	if undone, _ := p.Undo(); s.name != scripts.name && p.Sh(s.describe()) != "app is down" {
		t.Errorf("a service that was stopped after the job has been started:%v", undone)
	}
}
