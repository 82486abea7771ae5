package dig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// standIn answers in the form of dig 9.18.
const standIn = `#!/bin/sh
status=NOERROR
case "$5 $7" in
'alias A') answer='alias. 0 IN CNAME www.\nwww.\t\t0\tIN\tA\t192.0.2.1';;
'www. A') answer='www. 0 IN A 192.0.2.1';;
'mail MX') answer='mail. 0 IN MX 10 www.';;
'mail NS') answer='mail. 0 IN NS www.';;
'mail TXT') answer='mail. 0 IN TXT "other"\nmail. 0 IN TXT "v=spf1 ip4:192.0." "2.0/24 include:more -ip4:192.0.2.9 -all"';;
'more TXT') answer='more. 0 IN TXT "v=spf1 ip6:2001:db8::/32 redirect=mail"';;
broken*) status=SERVFAIL;;
away*) echo ';; no servers could be reached'; exit 9;;
*) status=NXDOMAIN;;
esac
printf ";; ->>HEADER<<- opcode: QUERY, status: $status, id: 1\n\n; EDNS: version: 0\n;; ANSWER SECTION:\n$answer\n"
`

func TestLookups(t *testing.T) {
	r := enginetest.New(t)
	if err := os.WriteFile(filepath.Join(r.Dir, "dig"), []byte(standIn), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", r.Dir+":"+os.Getenv("PATH"))
	for call, want := range map[string]string{
		"dig.A alias":         "['192.0.2.1']",
		"dig.a none":          "[]",
		"dig.MX mail":         "[['10', 'www.']]",
		"dig.MX mail true":    "[['10', '192.0.2.1']]",
		"dig.NS mail":         "['192.0.2.1']",
		"dig.SPF mail":        "['192.0.2.0/24', '2001:db8::/32']",
		"dig.A broken":        "cannot look up broken: the server answered SERVFAIL",
		"dig.A away":          "cannot look up away: ;; no servers could be reached",
		"dig.check_ip ::1/64": "True",
		"dnsutil.A 127.0.0.1": "['127.0.0.1']",
	} {
		words := strings.Fields(call)
		ret, err := r.Frame().CallForUser(t.Context(), words[0], modules.Args{Positional: value.Strings(words[1:])})
		got := value.Repr(ret.Value)
		if err != nil {
			got = err.Error()
		}
		enginetest.Equal(t, call, got, want)
	}
}
