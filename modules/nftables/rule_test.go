package nftables

import (
	"slices"
	"strings"
	"testing"
)

func TestBuildRule(t *testing.T) {
	for want, o := range map[string]ruleOptions{
		`iifname "lo" ct state { new, established } tcp dport { 80, 8000-8100 } accept`: {In: "lo", ConnState: []string{"NEW,ESTABLISHED"}, Proto: "tcp", DPort: []string{"80", "8000:8100"}, Jump: "ACCEPT"},
		`oifname != "eth*" ip6 saddr != ::1 meta l4proto udp jump Own`:                  {Out: "! eth*", Source: []string{"!::1"}, Proto: "udp", Jump: "Own"},
		"icmp type echo-request counter log reject with icmp host-prohibited":           {Proto: "icmp", ICMPType: []string{"echo-request"}, Counter: true, Jump: "log", RejectWith: "icmp host-prohibited"},
		"dnat to 10.0.0.1:80":           {Jump: "dnat to", ToDestination: "10.0.0.1:80"},
		"redirect to 8080":              {Jump: "REDIRECT", Redirect: "8080"},
		"a rule with ports needs proto": {DPort: []string{"22"}, Jump: "accept"},
		"the rule is empty":             {},
	} {
		got, err := o.build("ipv4")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("got\n%s, want\n%s", got, want)
		}
	}
}

func FuzzValuesStayInTheirRule(f *testing.F) {
	f.Add("lo", "accept; flush ruleset", "a")
	f.Add(`a" drop`, "drop", `" ; flush ruleset`)
	f.Add("a, b", "own", "fine; really")
	f.Fuzz(func(t *testing.T, name, jump, comment string) {
		rule, err := ruleOptions{In: name, Jump: jump, Comment: comment}.build("inet")
		if err != nil {
			return
		}
		parts := strings.Split(tagged(rule, comment), `"`)
		for i := 0; i < len(parts); i += 2 {
			if len(parts)%2 == 0 || strings.ContainsAny(parts[i], ";#\n") {
				t.Fatalf("got %s", tagged(rule, comment))
			}
		}
		parseRuleset(name + jump)
	})
}

func TestRulesAreFoundAgain(t *testing.T) {
	all := parseRuleset("table inet main { # handle 1\n\tset s { # handle 9\n\t\ttype inet_service # handle 9\n\t}\n\n\tchain in { # handle 2\n" +
		"\t\ttype filter hook input priority filter; policy drop;\n\t\tct state established,related accept # handle 3\n" +
		"\t\tiifname \"lo\" tcp dport { 22, 80 } accept comment \"theirs\" # handle 4\n\t\ttcp dport 25 drop comment \"mail " + tag("tcp dport smtp drop") + "\" # handle 5\n\t}\n}\n")
	chain := all["inet main in"]
	if len(all) != 2 || chain.policy != "drop" {
		t.Fatalf("got %v", all)
	}
	for rule, want := range map[string][]string{
		"ct state { related, established } accept": {"3"}, "meta iifname lo tcp dport {80,22} accept": {"4"}, "tcp dport smtp drop": {"5"}, "tcp dport { 25 } drop": {"5"},
		"tcp dport { 22, 80 } accept": nil, "accept": nil, "tcp dport 25 accept": nil,
	} {
		if got := chain.handlesOf(rule); !slices.Equal(got, want) {
			t.Errorf("%s has the handles %q, want %q", rule, got, want)
		}
	}
}
