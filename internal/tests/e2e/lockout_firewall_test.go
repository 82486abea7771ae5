//go:build servers

package e2e

import (
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestLockoutByFirewall(t *testing.T) {
	const rules = "nft --stateless list table inet main; iptables -S"
	const setUp = "nft 'add table inet main; add chain inet main input { type filter hook input priority 0; }; add rule inet main input udp dport 9 drop'\n" +
		"iptables -A INPUT -p udp -m conntrack --ctstate INVALID -j DROP"
	sideBySide(t, testenv.Servers, withLockouts(map[string]func(rig){
		"iptables": lockout{
			setUp: setUp, states: "shut: {iptables.set_policy: [chain: INPUT, policy: DROP]}", snapshot: rules, says: []string{"Put back: rules iptables filter"},
		}.survived,
		"command": lockout{
			setUp: setUp, snapshot: rules + "; nft list tables inet", says: []string{"Put back: nftables inet new", "Put back: rules iptables filter", "Not put back: "},
			states: `shut: {cmd.run: [name: "nft 'add table inet new; add chain inet new in { type filter hook input priority 0; policy drop; }'; iptables -A INPUT -j DROP"]}`,
		}.survived,
	}, map[string]lockout{"nftables": {
		setUp: setUp, states: "shut: {nftables.insert: [family: inet, table: main, chain: input, jump: drop]}",
		isShut: "nft list chain inet main input | grep -c drop | grep 2", snapshot: rules, says: []string{"Put back: nftables inet main"},
	}}))
}
