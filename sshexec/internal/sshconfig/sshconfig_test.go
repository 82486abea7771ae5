package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

// resolveIn reads the default files of a home folder, whose "etc" stands for the system's.
func resolveIn(t *testing.T, files map[string]string, q Query) (*Settings, string, error) {
	home := writeFiles(t, files)
	config, err := Load("", Local{Home: home, User: "me", SystemDir: filepath.Join(home, "etc"),
		LookupHost: func(_ context.Context, name string) ([]string, error) {
			if name != "web.b.example." {
				return nil, errors.New("no such host")
			}
			return []string{"192.0.2.1"}, nil
		}})
	if err != nil {
		return nil, home, err
	}
	settings, err := config.Resolve(t.Context(), q)
	return settings, home, err
}

func TestDefaultFilesFollowHome(t *testing.T) {
	s, home, err := resolveIn(t, map[string]string{
		".ssh/config":    "\ufeffInclude more\nHost web\n  IdentityFile ~/key-%r\n  CertificateFile %d/cert\n  FutureOption yes\n",
		".ssh/more":      "Port 1\n",
		"etc/ssh_config": "Include site\nPort 2\n",
		"etc/site":       "User system\n",
	}, Query{Host: "web"})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(s.User, " ", s.Port, s.IdentityFiles, s.CertificateFiles, s.UserKnownHostsFiles[0])
	if want := strings.ReplaceAll("system 1 [~/key-system] [~/cert]~/.ssh/known_hosts", "~", home); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNewerCriteriaAndCanonicalNames(t *testing.T) {
	for config, want := range map[string]string{
		"Host web\n Tag blue\nMatch tagged red\n User red\nMatch tagged=blue\n User blue":                                 "blue@web",
		"Match localnetwork 198.51.100.0/30\n User far\nMatch localnetwork ::2,127.0.0.0/8\n User near":                   "near@web",
		"Match sessiontype shell\n User a\nMatch version OpenSSH_*\n User b\nMatch sessiontype exec command *\n User run": "run@web",
		"CanonicalizeHostname yes\nCanonicalDomains a.example b.example\nHost *.b.example\n User b":                       "b@web.b.example",
		"CanonicalizeHostname yes\nCanonicalDomains b.example\nProxyJump j":                                               "me@web",
		"HostName fe80::1%eth0": "me@fe80::1%eth0",
	} {
		s, _, err := resolveIn(t, map[string]string{".ssh/config": config}, Query{Host: "web"})
		if err != nil || s.User+"@"+s.HostName != want {
			t.Errorf("%q: got %+v, %v; want %s", config, s, err, want)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		"Host a\n  Hostnme b":             `config:2: "Hostnme" is not an option of ssh; did you mean 'hostname'?`,
		"\nPort 70000":                    `config:2: Port: "70000" is not a number from 1 to 65535`,
		"User":                            "config:1: User: a value must follow",
		"User “me”":                       "curly quote",
		"IdentityFile /my key":            "put quotes around",
		"IdentityFile \"/my key":          "a quote is not closed",
		"StrictHostKeyChecking maybe":     "not one of yes, no, ask, accept-new",
		"Match hots a":                    "did you mean 'host'?",
		"Match host":                      "a value must follow Match host",
		"Include config":                  "does a file include itself?",
		"IdentityFile /%z":                `the token "%z"`,
		"IdentityAgent ${PLAN_NOT_SET}/x": "PLAN_NOT_SET, which is not set",
		"ProxyJump a:b":                   "[user@]host[:port]",
		"ProxyCommand nc %h %p":           "cannot be put into a command as %h",
		"Match exec \"echo %n\"":          "cannot be put into a command as %n",
		"CanonicalizeHostname yes\nCanonicalizeFallbackLocal no": "none of the CanonicalDomains",
	} {
		_, _, err := resolveIn(t, map[string]string{".ssh/config": config}, Query{Host: "a;b"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", config, err, want)
		}
	}
}

func TestAlgorithms(t *testing.T) {
	for setting, want := range map[Algorithms]string{
		"": "a1 a2 b", "b,old,x": "b old", "+old,a1": "a1 a2 b old", "-a*": "b", "^b,old": "b old a1 a2", "x": "",
	} {
		if got := strings.Join(setting.Apply([]string{"a1", "a2", "b"}, []string{"a1", "a2", "b", "old"}), " "); got != want {
			t.Errorf("%q gives %q, want %q", setting, got, want)
		}
	}
}

func TestPatternsMatchAsRegexpsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, text := rapid.StringMatching(`[ab*?\[]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[ab\[]{0,6}`).Draw(t, "text")
		expression := "^" + strings.NewReplacer("*", ".*", "?", ".", "[", `\[`).Replace(pattern) + "$"
		if want := regexp.MustCompile(expression).MatchString(text); matchPattern(pattern, text) != want {
			t.Fatalf("want %v", want)
		}
	})
}

func FuzzConfig(f *testing.F) {
	for _, c := range openSSHCases {
		f.Add(c.files["config"], c.queries[0].Host)
	}
	f.Fuzz(func(t *testing.T, text, host string) {
		lower := strings.ToLower(text)
		if strings.Contains(lower, "include") { // it would read this machine's files
			return
		}
		p := &parser{Config: &Config{byName: map[string][]int{}, local: Local{
			LookupHost: func(context.Context, string) ([]string, error) { return nil, errors.ErrUnsupported },
		}}}
		if err := p.parse("config", text, scope{}); err != nil {
			if !strings.HasPrefix(err.Error(), "config:") {
				t.Errorf("no file and line in %q", err)
			}
			return
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // so that Match exec starts nothing
		indexed, err := p.Resolve(ctx, Query{Host: host})
		if err != nil {
			return
		}
		for _, indexes := range p.byName {
			p.general = append(p.general, indexes...)
		}
		slices.Sort(p.general)
		p.general, p.byName = slices.Compact(p.general), nil
		if plain, _ := p.Resolve(ctx, Query{Host: host}); fmt.Sprint(plain) != fmt.Sprint(indexed) {
			t.Errorf("with the index: %+v\nwithout: %+v", indexed, plain)
		}
	})
}

func BenchmarkResolveAmongTenThousandBlocks(b *testing.B) {
	var text strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&text, "Host web%d\n  HostName 10.0.%d.%d\n", i, i/256, i%256)
	}
	config, err := Load(filepath.Join(writeFiles(b, map[string]string{"config": text.String() + "Host *\n  User ops\n"}), "config"), CurrentLocal())
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := config.Resolve(b.Context(), Query{Host: "web9999"}); err != nil {
			b.Fatal(err)
		}
	}
}
