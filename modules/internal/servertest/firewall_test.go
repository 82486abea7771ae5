//go:build servers

package servertest

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

// withFirewall returns a project whose host has no rules, before the test and after it.
func withFirewall(t *testing.T) *plantest.Project {
	p := plantest.New(t, fleet).AsSudo()
	p.Sh("nft flush ruleset")
	t.Cleanup(func() { p.Sh("nft flush ruleset") })
	return p
}

// reaches defines the sh function of that name, which tells whether the host's own web server answers.
const reaches = `reaches() { curl -so /dev/null http://127.0.0.1:8990/; }; `

func TestIptables(t *testing.T) {
	p := withFirewall(t)
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: reaches + `reaches; iptables -N OLD; iptables -A OLD -j DROP; for i in 1 2; do iptables -A OUTPUT -d 192.0.2.9 -j DROP; done
			iptables -t raw -A OUTPUT -d 192.0.2.8 -j DROP`,
		SLS: `
WEB: iptables.chain_present
OLD: iptables.chain_absent
jump: {iptables.append: [chain: INPUT, jump: WEB, proto: tcp, dports: [80, 8990], comment: "it's \"web\"", if: '! eth9']}
reject: {iptables.append: [chain: WEB, protocol: tcp, reject-with: tcp-reset, jump: REJECT, tcp-flags: 'SYN,RST SYN']}
log: {iptables.insert: [chain: WEB, position: -1, match: [limit], limit: 1/min, connstate: NEW, jump: LOG, log-prefix: 'web: ']}
copies: {iptables.delete: [chain: OUTPUT, destination: 192.0.2.9, jump: DROP]}
never: {iptables.delete: [chain: INPUT, jump: NOWHERE]}
six: {iptables.append: [family: ipv6, chain: OUTPUT, save: /etc/six, rules: [{name: a, d: '2001:db8::1', j: DROP}, {name: b, d: '2001:db8::2', j: DROP}]]}
raw: {iptables.flush: [table: raw, onlyif: iptables -t raw -S | grep DROP]}
policy: {iptables.set_policy: [chain: FORWARD, policy: DROP, save: true]}`,
		Verify: reaches + `if reaches; then exit 1; fi; test "$(iptables -S WEB | grep -o 'LOG\|REJECT' | xargs)" = 'LOG REJECT'; test -z "$(iptables -S | grep 'OLD\|192.0')"
			iptables -S INPUT | grep -F "! -i eth9 -p tcp -m multiport --dports 80,8990"; grep ':FORWARD DROP' /etc/iptables/rules.v4; test "$(grep -c db8 /etc/six)" = 2`,
		Drift:    "iptables -F INPUT; rm /etc/six",
		Snapshot: "iptables -S | cat -n; iptables -t raw -S; ip6tables -S",
		Undoes:   "iptables.chain_present iptables.chain_absent iptables.append iptables.insert iptables.delete iptables.set_policy iptables.flush",
	})
	statetest.Changes(t, passes.Applied, map[string]string{"jump": "{'locale': 'jump'}", "six": "{'locale': ['a', 'b']}", "never": "{}"})
	statetest.Refused(t, p.Apply("WEB: iptables.chain_absent\ntypo: {iptables.delete: [chain: INPUT, colour: red]}"), map[string]string{"WEB": "Failed to delete", "typo": "unknown option"})
	statetest.Refused(t, statetest.WithoutRoot(t, fleet).Apply("rule: {iptables.delete: [chain: INPUT, jump: DROP]}\nWEB: iptables.chain_absent"), map[string]string{"rule": "must be root", "WEB": "must be root"})
	statetest.Calls(t, p, [][]string{
		{"iptables.check", "filter", "WEB", "rule=-p tcp --tcp-flags SYN,RST SYN -j REJECT --reject-with tcp-reset", "True"},
		{"iptables.get_saved_policy", "filter", "FORWARD", "'DROP'"},
		{"iptables.append", "nat", "OUTPUT", "rule=-d 192.0.2.1 -j RETURN", "True"},
		{"iptables.delete", "nat", "OUTPUT", "position=1", "''"},
		{"iptables.check_chain", "nat", "WEB", "False"},
	}...)
	rules, _ := p.Exec("iptables.get_rules")
	prefix, _ := value.Traverse(rules, "filter:WEB:rules:0:log-prefix", ":")
	plantest.Want(t, prefix, "['web: ']")
	statetest.ApplyAwkward(t, p, 12, "iptables.append", func(_ int, text string) statetest.Args { return statetest.Args{"chain": "OUTPUT", "comment": text} })

	p.Sh("nft add rule ip filter WEB meta cpu 0 numgen inc mod 2 == 0 drop")
	statetest.Refused(t, p.Apply("WEB: iptables.chain_absent\nsaved: {iptables.append: [table: raw, chain: OUTPUT, jump: RETURN, save: true]}"),
		map[string]string{"WEB": "only nft can show", "saved": "were not saved"})
	p.Sh("grep ':FORWARD DROP' /etc/iptables/rules.v4")
}

func TestNftables(t *testing.T) {
	p := withFirewall(t)
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: `nft 'add table ip old; add table inet main; add chain inet main unused; add chain inet main own
			add rule inet main own iifname "lo" tcp dport { 80, 443 } accept; add rule inet main own ip saddr 192.0.2.9 drop
			add table ip6 full; add set ip6 full known { type ipv6_addr; elements = { 2001:db8::7 }; }; add chain ip6 full c; add rule ip6 full c ip6 saddr @known counter drop'`,
		SLS: `
old: nftables.table_absent
nat: nftables.table_present
full: {nftables.flush: [family: ipv6, table: full, onlyif: nft list table ip6 full | grep drop]}
unused: {nftables.chain_absent: [family: inet, table: main]}
input: {nftables.chain_present: [family: inet, table: main, table_type: filter, hook: input, priority: 0]}
forward: {nftables.chain_present: [family: inet, table: main, table_type: filter, hook: forward, priority: -5]}
post: {nftables.chain_present: [table: nat, table_type: nat, hook: postrouting, priority: 100]}
policy: {nftables.set_policy: [family: inet, table: main, chain: forward, policy: DROP]}
adopted: {nftables.append: [family: inet, table: main, chain: own, if: lo, proto: tcp, dports: '443,80', jump: ACCEPT]}
gone: {nftables.delete: [family: inet, table: main, chain: own, source: 192.0.2.9, jump: drop]}
web: {nftables.append: [family: inet, table: main, chain: input, proto: tcp, dport: '8990:8991', jump: reject, reject-with: tcp reset, comment: no web; really]}
ssh: {nftables.insert: [family: inet, table: main, chain: input, match: state, connstate: 'NEW,ESTABLISHED', counter: true, proto: tcp, dport: ssh, jump: own]}
six: {nftables.append: [family: inet, table: main, chain: own, source: '!2001:db8::/32', proto: udp, jump: drop]}
snat: {nftables.append: [table: nat, chain: post, of: 'eth*', jump: snat, to-source: 192.0.2.1, save: true, save_filename: /etc/saved.nft]}`,
		Verify: reaches + `if reaches; then exit 1; fi; nft list chain inet main input | sed -n 4p | grep 'dport 22 jump own'; nft list chain inet main forward | grep 'policy drop'
			test -z "$(nft list ruleset | grep 'old\|unused\|192.0.2.9')"; nft list chain inet main own | grep 'l4proto udp drop'; nft -c -f /etc/saved.nft; grep 'snat to' /etc/saved.nft`,
		Drift:    "nft flush chain inet main input",
		Snapshot: "nft list tables | sort | while read -r table; do nft -s list $table; done | cat -n",
		Undoes:   "nftables.table_present nftables.table_absent nftables.chain_present nftables.chain_absent nftables.set_policy nftables.append nftables.insert nftables.delete nftables.flush",
	})
	statetest.Changes(t, passes.Applied, map[string]string{"adopted": "{}", "web": "{'locale': 'web'}"})
	statetest.Refused(t, p.Apply(`
own: {nftables.chain_absent: [family: inet, table: main]}
policy: {nftables.set_policy: [family: inet, table: main, chain: own, policy: drop]}
flush: nftables.flush
rule: {nftables.append: [chain: none, jump: drop]}`), map[string]string{"own": "Failed to delete", "policy": "no hook", "flush": "does not exist", "rule": "No such file"})
	statetest.Calls(t, p, [][]string{
		{"nftables.get_policy", "main", "forward", "inet", "'drop'"},
		{"nftables.check", "main", "own", "iifname lo tcp dport { 443, 80 } accept", "inet", "{'comment': 'The rule iifname lo tcp dport { 443, 80 } accept exists', 'result': True}"},
		{"nftables.delete_table", "nat", "{'comment': 'nftables table nat successfully deleted from family ipv4', 'result': True}"},
		{"nftables.list_tables", "[]"},
	}...)
}

func TestFirewalld(t *testing.T) {
	statetest.Refused(t, withFirewall(t).Apply("public: firewalld.present"), map[string]string{"public": "not running"})
	p := serving(t, "firewalld")
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup:    `firewall-cmd --add-port=2200/tcp; firewall-cmd --add-rich-rule='rule family=ipv4 source address=192.0.2.7 drop'`,
		Snapshot: "firewall-cmd --list-all-zones | cat -n",
		Undoes:   "firewalld.present firewalld.service",
		SLS: `
shop: {firewalld.service: [ports: [8443/tcp]]}
edge:
  firewalld.present:
    - default: true
    - masquerade: true
    - services: [ssh, shop]
    - ports: [8000-8100/tcp]
    - port_fwd: ['2222:22:tcp']
    - sources: [192.0.2.0/24]
    - rich_rules: ["rule family=ipv4 port protocol=tcp port=25 source not address='10.0.0.0/8' log prefix='mail in' limit value=1/m drop"]
inside: {firewalld.present: [name: edge, masquerade: true, ports: [8080/tcp]]}
public: {firewalld.present: [services: [ssh], prune_services: true, block_icmp: [echo-request]]}`,
		Verify: `all=$(firewall-cmd --list-all); for text in 'edge (' 'shop ssh' 8000-8100 toport=22 'masquerade: yes' 192.0.2.0 'mail in'; do echo "$all" | grep "$text"; done
			nft list ruleset | grep 'dport 8443'; test "$(firewall-cmd --zone public --list-services)" = ssh`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"shop": "{'ports': {'old': [], 'new': ['8443/tcp']}}", "inside": "{}",
		"public": "{'icmp_types': {'old': [], 'new': ['echo-request']}, 'services': {'old': ['dhcpv6-client', 'ssh'], 'new': ['ssh']}}"})
	states := p.Apply("public: {firewalld.present: [services: [http, unheard-of]]}")
	statetest.Refused(t, states, map[string]string{"public": "INVALID_SERVICE"})
	statetest.Changes(t, states, map[string]string{"public": "{'services': {'old': ['ssh'], 'new': ['http', 'ssh']}}"})
	statetest.Calls(t, p, [][]string{
		{"firewalld.add_port", "edge", "53/udp", "permanent=false", "'success'"},
		{"firewalld.list_ports", "edge", "['8000-8100/tcp']"},
		{"firewalld.list_port_fwd", "edge", "[{'Source port': '2222', 'Destination port': '22', 'Protocol': 'tcp', 'Destination address': ''}]"},
		{"firewalld.get_masquerade", "True"},
	}...)
}
