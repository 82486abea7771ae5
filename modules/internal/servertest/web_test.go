//go:build servers

package servertest

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

func TestApache(t *testing.T) {
	p := plantest.New(t, fleet).AsSudo()
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: `
/etc/apache2/sites-available/shop.conf:
  apache.configfile:
    - config:
      - VirtualHost: {this: '*:80', ServerName: shop.test, ServerAlias: [a.test, b.test], RewriteEngine: true, Directory: {this: /srv, Require: all granted}}
shop: apache_site.enabled
default: apache_site.disabled
rewrite: apache_module.enabled
autoindex: apache_module.disabled
charset.conf: apache_conf.disabled
`,
		Verify: `apache2ctl -S 2>/dev/null | grep shop.test; cd /etc/apache2
			test ! -h sites-enabled/000-default.conf; test ! -h mods-enabled/autoindex.load; test ! -h conf-enabled/charset.conf`,
		Drift: "a2dissite shop",
	})
	statetest.Changes(t, passes.Applied, map[string]string{"shop": "{'old': None, 'new': 'shop'}", "default": "{'old': 'default', 'new': None}"})
	statetest.Refused(t, p.Apply("missing: apache_module.enabled\nalias: apache_site.enabled\nauthz_core: apache_module.disabled"),
		map[string]string{"missing": "Module missing does not exist", "alias": "Site alias does not exist", "authz_core": "depend on"})
	p.Sh("mv /etc/apache2 /etc/httpd")
	statetest.Refused(t, p.Apply("rewrite: apache_module.disabled"), map[string]string{"rewrite": "needs Debian's package"})
	p.Sh("mv /etc/httpd /etc/apache2")
	statetest.Calls(t, p, [][]string{
		{"apache.a2enconf", "charset", "{'Name': 'Apache2 Enable Conf', 'Conf': 'charset', 'Status': 'Conf charset enabled'}"},
		{"apache.check_mod_enabled", "rewrite.load", "True"},
	}...)
	for function, want := range map[string]string{"apache.version": "Apache/2.4", "apache.modules": "rewrite_module", "apache.servermods": "mod_so.c", "apache.fullversion": "server_mpm"} {
		if got := p.Plan("exec", "web1", function); got.Status != 0 || !strings.Contains(got.Stdout, want) {
			t.Errorf("%s: want %q in %v", function, want, got)
		}
	}
}

const balancerConfig = `cat >/etc/haproxy/haproxy.cfg <<END
global
	stats socket /run/haproxy/admin.sock level admin
	stats socket /run/haproxy/user.sock level user
defaults
	mode tcp
	timeout connect 5s
	timeout client 1h
	timeout server 1h
listen ssh
	bind 127.0.0.1:2200
	server one 127.0.0.1:22
backend web
	server one 127.0.0.1:8990 check inter 100ms
	server dead 127.0.0.1:1 check inter 100ms
END
`

func TestHAProxy(t *testing.T) {
	plantest.New(t, fleet).Sh(balancerConfig)
	p := serving(t, "haproxy")
	const status = `status() { echo 'show stat' | socat - /run/haproxy/admin.sock | grep "^$1," | cut -d, -f18; }; `

	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "one: {haproxy.drained: [backend: '*']}\ndead: {haproxy.disabled: [backend: web]}",
		Verify: status + `test "$(status web,one) $(status ssh,one) $(status web,dead)" = 'DRAIN DRAIN MAINT'`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"one": "{'ssh/one': {'old': 'ready', 'new': 'drain'}, 'web/one': {'old': 'ready', 'new': 'drain'}}"})

	// The rest goes through perl.
	p.Sh("mv /usr/bin/socat /usr/bin/relay")
	t.Cleanup(func() { p.Sh("mv /usr/bin/relay /usr/bin/socat") })
	p.Lifecycle(t, plantest.Lifecycle{
		SLS:    "one: {haproxy.enabled: [backend: '*']}",
		Verify: strings.ReplaceAll(status, "socat", "relay") + `test "$(status web,one | cut -c1-2) $(status ssh,one)" = 'UP no check'`,
	})

	p.Sh(`systemd-run -q -u session relay -u TCP:127.0.0.1:2200 CREATE:/tmp/banner; timeout 60 sh -c 'until [ -s /tmp/banner ]; do sleep 0.1; done'`)
	states := p.Apply(`
busy: {haproxy.drained: [name: one, backend: ssh, timeout: 1]}
none: {haproxy.enabled: [backend: web]}
socket: {haproxy.enabled: [backend: web, socket: /run/none]}
one: {haproxy.disabled: [backend: web, socket: /run/haproxy/user.sock]}`)
	statetest.Refused(t, states, map[string]string{"busy": "number of sessions is still 1", "none": "no server web/none", "socket": "not a socket", "one": "Permission denied"})
	statetest.Changes(t, states, map[string]string{"busy": "{'ssh/one': {'old': 'ready', 'new': 'drain'}}"})
	statetest.Calls(t, p, [][]string{
		{"haproxy.get_sessions", "one", "ssh", "'1'"},
		{"haproxy.list_backends", "servers=false", "['ssh', 'web']"},
		{"haproxy.set_weight", "one", "web", "7", "'7 (initial 1)'"},
		{"haproxy.set_state", "one", "web", "maint", "''"},
		{"haproxy.wait_state", "web", "one", "maint", "True"},
		{"haproxy.wait_state", "web", "one", "timeout=0", "False"},
		{"haproxy.get_backend", "web", "{'one': {'status': 'MAINT', 'weight': 7, 'bin': 0, 'bout': 0}, 'dead': {'status': 'MAINT', 'weight': 1, 'bin': 0, 'bout': 0}}"},
	}...)
	p.Sh("systemctl stop session")
	if states := p.Apply("one: {haproxy.drained: [backend: ssh]}"); len(states.Failed()) > 0 {
		t.Errorf("after the session has ended:%v", states)
	}
}
