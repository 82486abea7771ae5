package sshconfig

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// The installed ssh may be too old to judge these. The answers are those of OpenSSH 10.
func TestDirectivesOfOpenSSH10(t *testing.T) {
	t.Setenv("PLAN_TEST_TEAM", "ops")
	files := map[string]string{
		".ssh/config": `
Host alias
  HostName real
Host old
  RefuseConnection "it is retired"
Host loop
  Include %h.conf
Host gateway
  User me%corp
Host unset
  User ${PLAN_TEST_UNSET}
Host card
  PKCS11Provider /lib/card.so
  GSSAPIAuthentication no
Host *
  Include x-%h.conf after
  User %u-${PLAN_TEST_TEAM}-%n
  Port 9`,
		".ssh/x-real.conf": "Port 1\nHost other\n  Port 2\nMatch final\n  HostKeyAlias last\n",
		".ssh/x-bad.conf":  "\nPort x\n",
		".ssh/loop.conf":   "Include %h.conf\n",
		".ssh/after":       "Port 3\n",
	}
	for host, want := range map[string]string{
		"alias":   "me-ops-alias 1 last []",
		"web":     "me-ops-web 3  []",
		"gateway": "me%corp 3  []",
		"card":    "me-ops-card 3  [PKCS11Provider]",
		"old":     "config:5: RefuseConnection: it is retired",
		"bad":     `x-bad.conf:2: Port: "x" is not a number`,
		"loop":    "does a file include itself?",
		"unset":   "needs the environment variable PLAN_TEST_UNSET",
	} {
		s, _, err := resolveIn(t, files, Query{Host: host})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %d %s %v", s.User, s.Port, s.HostKeyAlias, s.Lacked)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
	if s, _, err := resolveIn(t, files, Query{Host: "web", User: "%n"}); err != nil || s.User != "%n" {
		t.Errorf("a user that is given was changed: %+v, %v", s, err)
	}
}

func TestIntervals(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"1d": 24 * time.Hour, "1W2h": 170 * time.Hour, "1m30": 90 * time.Second, "2.5": 2 * time.Second, "none": 0,
		"1.5m": refused, "5ms": refused, "-1": refused, "m": refused, "9999w": refused,
	} {
		s, _, err := resolveIn(t, nil, Query{Host: "web", Options: []string{"ConnectTimeout " + text}})
		if (err != nil) != (want == refused) || (err == nil && s.ConnectTimeout != want) {
			t.Errorf("%s: got %+v, %v", text, s, err)
		}
	}
}
