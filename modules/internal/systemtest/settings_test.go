package systemtest

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

func testLocale(t *testing.T, p *plantest.Project) {
	passes := p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		// A character map of one byte compiles quickly.
		SLS:    "{nl_BE: locale.present, de_DE.utf8: locale.present, system: {locale.system: [name: de_DE.UTF-8]}}",
		Verify: "LC_ALL=nl_BE date -d @0 +%B | grep -qx januari; grep -qx 'nl_BE ISO-8859-1' /etc/locale.gen; grep -qx LANG=de_DE.UTF-8 /etc/default/locale",
	})
	statetest.Changes(t, passes.Applied, map[string]string{"nl_BE": "{'locale': 'nl_BE'}", "de_DE.utf8": "{}", "system": "{'locale': 'de_DE.UTF-8'}"})
	statetest.Refused(t, p.Apply("xx_YY.ISO-8859-1: locale.system"), map[string]string{"xx_YY.ISO-8859-1": "Failed to generate"})
	statetest.Calls(t, p, []string{"locale.get_locale", "'de_DE.UTF-8'"})
}

func testDebconf(t *testing.T, p *plantest.Project) {
	p.Write("answers", "# mine\r\nshop shop/from-file string {{ grains.id }} \\\r\nhere\r\n")
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: `
shop:
  debconf.set:
    - data:
        shop/start: {type: boolean, value: 'false'}
        shop/key: {type: password, value: "it's $secret"}
        shop/empty: {type: string, value: ''}
file: {debconf.set_file: [source: salt://answers, template: jinja]}`,
		Verify: `test "$(printf 'get shop/%s\n' start key from-file | debconf-communicate | tr '\n' ,)" = "0 false,0 it's \$secret,0 ` + p.Host.Name + ` here,"`,
	})
	statetest.Changes(t, passes.Predicted, map[string]string{"shop": "{'shop/start': 'New value: false', 'shop/key': 'New value: (password hidden)', 'shop/empty': 'New value: '}"})
	statetest.Changes(t, p.Apply("shop: {debconf.set: [data: {shop/key: {type: password, value: other}}]}"), map[string]string{"shop": "{'shop/key': '(password hidden)'}"})
	if shown, _ := p.Exec("debconf.show", "shop"); !strings.Contains(value.Repr(shown), "['shop/key', 'password', '']") {
		t.Errorf("debconf.show gives %s", value.Repr(shown))
	}
}

func testKnownHosts(t *testing.T, p *plantest.Project) {
	const other = "AAAAC3NzaC1lZDI1NTE5AAAAIH9Mg3w+pXR0membcfPzul2qVZxziAERNAzG23dOnM3C"
	p.Sh(`rm -f /tmp/k /tmp/k.pub; ssh-keygen -q -N '' -t ed25519 -f /tmp/k; /usr/sbin/sshd -f /dev/null -h /tmp/k -o ListenAddress=127.0.0.1:2222 -o PidFile=/tmp/k.pid`)
	fingerprint := p.Sh("ssh-keygen -lf /tmp/k.pub | cut -d' ' -f2")
	p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		Undoes: "ssh_known_hosts.present ssh_known_hosts.absent",
		Setup:  "echo 'Old.example,192.0.2.1 ssh-ed25519 " + other + " a comment' >/etc/ssh/ssh_known_hosts; echo '@revoked old.example ssh-ed25519 " + other + "' >>/etc/ssh/ssh_known_hosts",
		SLS: `
127.0.0.1: {ssh_known_hosts.present: [user: ops, port: 2222, enc: ed25519, fingerprint: '` + fingerprint + `']}
git.example: {ssh_known_hosts.present: [enc: ssh-ed25519, key: ` + other + `]}
old.example: ssh_known_hosts.absent`,
		Verify: `ssh-keygen -F '[127.0.0.1]:2222' -f ~ops/.ssh/known_hosts | grep -qF "$(cut -d' ' -f2 /tmp/k.pub)"; test "$(stat -c %U ~ops/.ssh/known_hosts)" = ops
			cd /etc/ssh; ssh-keygen -F git.example -f ssh_known_hosts | grep -q '^|1|'; test "$(cut -c1-3 ssh_known_hosts | xargs)" = '@re |1|'`,
	})
	statetest.Refused(t, p.Apply("127.0.0.1: {ssh_known_hosts.present: [port: 2222, enc: ed25519, fingerprint: 'aa:bb']}"), map[string]string{"127.0.0.1": "none of their fingerprints match"})
	p.Sh(`kill "$(cat /tmp/k.pid)"`)
}

func testINI(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "ini.options_present ini.options_absent ini.sections_present ini.sections_absent",
		Setup:  `printf '\357\273\277top=1\r\n[a]\r\n\text=x\r\n\text=y\r\n\t#port = 1\r\n\tlast=z\r\n[x]\r\n[b]\r\nold = 1\r\nempty =' >/etc/shop.ini`,
		SLS: `
set: {ini.options_present: [name: /etc/shop.ini, sections: {a: {new: true}}]}
drop: {ini.options_absent: [name: /etc/shop.ini, sections: {b: [empty], top: null}]}
cut: {ini.sections_absent: [name: /etc/shop.ini, sections: [x]]}
add: {ini.sections_present: [name: /etc/shop.ini, sections: [c]]}`,
		Verify: `printf '\357\273\277[a]\r\n\text = x\r\n\text = y\r\n\t#port = 1\r\n\tlast = z\r\n\tnew = True\r\n\r\n[b]\r\nold = 1\r\n\r\n[c]\r\n' | cmp - /etc/shop.ini`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"drop": "{'b': {'empty': ''}, 'top': '1'}", "add": "{'c': {'before': None, 'after': {}}}"})
	p.Sh(`printf '[a]\rx=1\r' >/etc/mac.ini; printf '\377\376[\000' >/etc/wide.ini`)
	statetest.Refused(t, p.Apply("{/etc/mac.ini: ini.options_present, /etc/wide.ini: ini.options_present}"), map[string]string{"/etc/mac.ini": "CR alone", "/etc/wide.ini": "UTF-16"})
	statetest.Calls(t, p, [][]string{
		{"ini.get_option", "/etc/shop.ini", "a", "ext", "'y'"},
		{"ini.set_option", "/etc/shop.ini", "{b: {new: 2}}", "strict=True", "{'b': {'old': {'before': '1', 'after': None}, 'new': {'before': None, 'after': '2'}}}"},
		{"ini.remove_section", "/etc/shop.ini", "a", "{'ext': 'y', 'last': 'z', 'new': 'True'}"},
		{"ini.get_ini", "/etc/shop.ini", "{'b': {'new': '2'}, 'c': {}}"},
	}...)
}

func testAlias(t *testing.T, p *plantest.Project) {
	p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "alias.present alias.absent",
		Setup: `printf 'team: a,\n  b\nroot: x # who\ngone: y,\n\tz\n' >/etc/aliases
			printf '#!/bin/sh\ncp /etc/aliases /etc/aliases.db\n' >/usr/local/bin/newaliases; chmod 755 /usr/local/bin/newaliases; newaliases`,
		SLS:    "{team: {alias.present: [target: [a, b]]}, root: {alias.present: [target: ops]}, gone: alias.absent}",
		Verify: `printf 'team: a,\n  b\nroot: ops # who\n' | cmp - /etc/aliases.db`,
	})
	statetest.Calls(t, p, []string{"aliases.list_aliases", "{'team': 'a, b', 'root': 'ops'}"})
}

const logrotateStates = `
global: {logrotate.set: [key: compress, value: true]}
number: {logrotate.set: [key: /var/log/b.log, value: rotate, setting: '9']}
gone: {logrotate.set: [key: /var/log/b.log, value: daily, setting: false]}
block: {logrotate.set: [key: /var/log/new.log, value: create, setting: 0640 root root]}`

const logrotateFiles = `mkdir -p /etc/logrotate.d; rm -f /etc/logrotate.d/*; echo 'include /etc/logrotate.d' >/etc/logrotate.conf
	printf '/var/log/a.log\n"/var/log/b.log" {\n\tdaily\n\tpostrotate\n\t\trotate ${x}\n}\n\tendscript\n\trotate 1\n}\n' >/etc/logrotate.d/shop
	echo '/var/log/b.log {' >/etc/logrotate.d/a.dpkg-old`

func testLogrotate(t *testing.T, p *plantest.Project) {
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Undoes: "logrotate.set",
		Setup:  logrotateFiles, SLS: logrotateStates,
		Verify: `printf '/var/log/a.log\n"/var/log/b.log" {\n\tpostrotate\n\t\trotate ${x}\n}\n\tendscript\n\trotate 9\n}\n' | cmp - /etc/logrotate.d/shop
			printf 'compress\ninclude /etc/logrotate.d\n/var/log/new.log {\n    create 0640 root root\n}\n' | cmp - /etc/logrotate.conf`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"number": "{'old': 1, 'new': 9}", "gone": "{'old': True, 'new': False}"})
	statetest.Calls(t, p, []string{"logrotate.get", "/var/log/a.log", "{'postrotate': True, 'rotate': 9}"})
}

func testACL(t *testing.T, p *plantest.Project) {
	passes := p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		Setup: "mkdir -p '/srv/acl/a b'; cd /srv/acl; touch 'a b/file' list; setfacl -m u:daemon:r,g:daemon:r list",
		SLS: `
tree: {acl.present: [name: /srv/acl/a b, acl_type: user, acl_name: ops, perms: rX, recurse: true]}
default: {acl.present: [name: /srv/acl/a b, acl_type: 'd:group', acl_name: daemon, perms: 6, recurse: true]}
gone: {acl.absent: [name: /srv/acl/list, acl_type: group, acl_name: daemon]}
only: {acl.list_present: [name: /srv/acl/list, acl_type: user, acl_names: [ops, 4242], perms: rw, force: true]}`,
		Verify: `named() { getfacl -cE "/srv/acl/$1" 2>/dev/null | grep -e ':ops:' -e ':daemon:' -e ':4242:' | sort | xargs; }
			test "$(named 'a b')" = 'default:group:daemon:rw- user:ops:r-x'; test "$(named 'a b/file')" = user:ops:r--; test "$(named list)" = 'user:4242:rw- user:ops:rw-'`,
		Drift:  "setfacl -x u:ops '/srv/acl/a b/file'; setfacl -m u:daemon:r /srv/acl/list",
		Undoes: "acl.present acl.absent acl.list_present",
	})
	p.CheckUndo(plantest.Lifecycle{Undoes: "acl.list_absent", SLS: "/srv/acl/list: {acl.list_absent: [acl_type: user, acl_names: [ops]]}"})
	statetest.Changes(t, passes.Applied, map[string]string{"tree": "{'new': {'acl_name': 'ops', 'acl_type': 'user', 'perms': 'rX'}}"})
	statetest.Refused(t, p.Apply("/srv/acl: {acl.present: [acl_type: user, acl_name: nobody-here, perms: r]}"), map[string]string{"/srv/acl": "Error updating permissions"})
	if all, _ := p.Exec("acl.getfacl", "/srv/acl/a b"); !strings.Contains(value.Repr(all), "{'ops': {'permissions': {'read': True, 'write': False, 'execute': True}, 'octal': 5}}") {
		t.Errorf("acl.getfacl gives %s", value.Repr(all))
	}
}
