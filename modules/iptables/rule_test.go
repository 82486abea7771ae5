package iptables

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func TestBuildRule(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"jump": "ACCEPT", "match": "state", "connstate": "NEW", "dport": 80, "proto": "tcp", "sport": "1025:65535"}`: "-p tcp -m state --state NEW --dport 80 --sport 1025:65535 --jump ACCEPT",
		`{"dports": ["!80", 443], "protocol": "tcp", "source": "not 10.0.0.0/8", "if": "notch0", "target": "DROP"}`:    "-i notch0 -p tcp -m multiport ! --dports 80,443 ! --source 10.0.0.0/8 --jump DROP",
		`{"log-prefix": "not in: ", "j": "LOG", "comment": "x", "log-uid": null, "syn": true, "f": false}`:             `-m comment --comment "x" --syn --jump LOG --log-prefix "not in: " --log-uid`,
		`{"match-set": ["a src", "! b dst"], "match": "recent,policy", "name_": "ssh", "set": ""}`:                     "-m recent --name ssh -m policy -m set --match-set a src -m set ! --match-set b dst --set",
		`{"match": "policy", "proto": "esp", "dir": "in"}`:                                                             "-m policy --proto esp --dir in",
		`{"dports": "80,443"}`: "dports needs a protocol",
		`{"-F x": 1}`:          `"-F x" is not an option of iptables`,
	} {
		v, err := value.ParseJSON([]byte(arguments))
		if err != nil {
			t.Fatal(err)
		}
		rule, err := buildRule(v.(*modules.Map))
		got := display(rule)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives\n%s, want\n%s", arguments, got, want)
		}
	}
}

// What build_rule returns is given to the other functions as text.
func TestARuleReadsAsItIsShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		comment := "a" + rapid.StringOf(rapid.RuneFrom([]rune(`"'\ $#-j`))).Draw(t, "comment")
		want := []string{"-m", "comment", "--comment", comment, "--jump", "DROP"}
		rule, err := buildRule(modules.MapOf("comment", comment, "jump", "DROP"))
		if read, _ := shell.Split(display(rule)); err != nil || !slices.Equal(rule, want) || !slices.Equal(read, want) {
			t.Fatalf("got %q, which reads as %q; %v", rule, read, err)
		}
	})
}

const saved = "# Generated\r\n*filter\r\n:INPUT DROP [1:2]\r\n:OWN - [0:0]\r\n[3:4] -A INPUT ! -s 10.0.0.0/8 -p tcp -m tcp --dport 22 -m comment --comment \"-a b\" -j OWN\r\nCOMMIT\r\n"

func TestDescribe(t *testing.T) {
	tables, err := parseRuleset(saved).describe()
	got, _ := value.Traverse(tables, "filter:INPUT:rules_comment:-a b", ":")
	const want = "{'source': ['! 10.0.0.0/8'], 'protocol': ['tcp'], 'match': ['tcp', 'comment'], 'destination_port': ['22'], 'comment': ['-a b'], 'jump': ['OWN']}"
	if err != nil || value.Repr(got) != want {
		t.Errorf("got %v, %v", tables, err)
	}
}

func FuzzParseRuleset(f *testing.F) {
	f.Add(saved)
	f.Fuzz(func(_ *testing.T, text string) { _, _ = parseRuleset(text).describe() })
}

func TestAFailureToLookIsNoMissingRule(t *testing.T) {
	for said, want := range map[string]bool{
		"iptables: Bad rule (does a matching rule exist in that chain?).": true,
		"iptables: No chain/target/match by that name.":                   true,
		"iptables: Failed to initialize nft: Protocol not supported":      false,
		"iptables: Incompatible with this kernel.":                        false,
		"": false,
	} {
		if got := saysMissing(modules.Output{Status: 1, Stdout: said}); got != want {
			t.Errorf("%q gives %v", said, got)
		}
	}
}
