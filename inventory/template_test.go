package inventory

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestConnectionVariablesAreRendered(t *testing.T) {
	t.Setenv("PLAN_TEST_USER", "ann")
	for template, want := range map[string]string{
		"{{ nobody | default('ops') }}":                                          "ops",
		"{{ nobody | default(omit) }}":                                           "",
		"{{ pin }}-{{ flag }}":                                                   "0123-no",
		"{{ pin ~ (door + 1) }}":                                                 "012323",
		"{{ 'a' if off else 'b' }}{{ flag | bool | ternary('c', 'd') }}":         "bd",
		"{% if 'web' in group_names %}www{% endif %}":                            "www",
		"{{ users[inventory_hostname_short] | upper }}":                          "WEB1.LAN",
		"{{ hostvars[groups['gates'][0]].ansible_host }}":                        "z.example.com",
		"{{ inventory_hostname | regex_replace('^\\\\D+(\\\\d).*', 'u\\\\1') }}": "u1",
		"{{ lookup('env', 'PLAN_TEST_USER') or 'root' }}":                        "ann",
		"{{ lookup('ansible.builtin.env', 'PLAN_TEST_UNSET', default='x') }}":    "x",
		"{{ lookup('file', 'user.txt') }}{{ lookup('vars', 'do' ~ 'or') }}":      "bob22",
		"a{{b{#c": "a{{b{#c",
	} {
		inFolder(t, files{"user.txt": "bob\n", "hosts.yml": `
gates:
  hosts: {z: , a: }
  vars: {ansible_host: "{{ inventory_hostname }}.example.com"}
web:
  hosts: {web1.lan: }
  vars:
    pin: 0123
    door: 22
    flag: no
    "off": "{{ door > 99 }}"
    users: {web1: "{{ inventory_hostname }}"}
    ansible_user: |-
      ` + template + "\n"})
		if inv, _, err := tryLoad(t, "hosts.yml"); err != nil {
			t.Errorf("%s: %v", template, err)
		} else if got := inv.Host("web1.lan").Endpoint.User; got != want {
			t.Errorf("%s gives %q, want %q", template, got, want)
		}
	}
}

func TestWhatAPasswordIsMadeOfIsNoGrain(t *testing.T) {
	inFolder(t, files{"hosts": `[web]
a stage=prod all="{'prod': 'cHc='}" ansible_password="{{ all[stage] | b64decode }}"
`})
	h := load(t, "hosts").Host("a")
	wantValue(t, value.NewList(h.Endpoint.Password, h.Grains), "['pw', {'stage': 'prod'}]")
}

func TestADefaultDoesNotStandInForAnUnreadVariable(t *testing.T) {
	inFolder(t, files{"hosts": "a ansible_user=\"{{ who | default('root') }}\"\n", "group_vars/all": "$ANSIBLE_VAULT;1.1;AES256\n6162\n"})
	if _, _, err := tryLoad(t, "hosts"); err == nil || !strings.Contains(err.Error(), "refers to 'who', which may be in a file that is encrypted") {
		t.Errorf("got %v", err)
	}
}
