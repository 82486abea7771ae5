package firewalld

import (
	"slices"
	"testing"
)

func TestRichRulesCompareByMeaning(t *testing.T) {
	const listed = `rule family="ipv4" source NOT address="10.0.0.1" destination address="10.0.0.2" log prefix="a b" limit value="1/m" accept`
	for rule, same := range map[string]bool{
		`rule family=ipv4 destination address=10.0.0.2 source not address='10.0.0.1' log prefix='a b' limit value=1/m accept`: true,
		`rule family=ipv4 source not address=10.0.0.2 destination address=10.0.0.1 log prefix='a b' limit value=1/m accept`:   false,
		`rule family=ipv4 source address=10.0.0.1 destination not address=10.0.0.2 log prefix='a b' limit value=1/m accept`:   false,
		`rule family=ipv4 source not address=10.0.0.1 destination address=10.0.0.2 log prefix='a b' accept limit value=1/m`:   false,
	} {
		if got := richRuleKey(rule) == richRuleKey(listed); got != same {
			t.Errorf("%s: the same is %v", rule, got)
		}
	}
}

const zones = "edge (default, active)\n  ports: 1/tcp 2/udp\n  forward-ports: \n\tport=1:proto=tcp:toport=2:toaddr=\n  rich rules: \n\trule a: b\n\trule c\n\nwork\n  rich rules: \n"

func TestParseSections(t *testing.T) {
	sections := parseSections(zones)
	if len(sections) != 2 || sections[0].name() != "edge" || len(sections[1].items("rich rules")) != 0 {
		t.Fatalf("got %v", sections)
	}
	for key, want := range map[string][]string{"ports": {"1/tcp", "2/udp"}, "forward-ports": {"port=1:proto=tcp:toport=2:toaddr="}, "rich rules": {"rule a: b", "rule c"}} {
		if got := sections[0].items(key); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", key, got)
		}
	}
}

func FuzzParseSections(f *testing.F) {
	f.Add(zones)
	f.Fuzz(func(_ *testing.T, text string) {
		for _, s := range parseSections(text) {
			s.name()
		}
		richRuleKey(text)
		describeForward(text)
	})
}
