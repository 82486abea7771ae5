//go:build servers

package servertest

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

var fleet *testenv.Fleet

func TestMain(m *testing.M) {
	var err error
	fleet, err = testenv.Start(context.Background(), testenv.SystemHosts, testenv.Options{Distros: []testenv.Distro{testenv.Servers}, Log: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	if err := errors.Join(fleet.Hosts[0].Err(), fleet.Close()); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

// serving returns a project whose host runs some services until the test ends.
func serving(t *testing.T, services string) *plantest.Project {
	t.Helper()
	p := plantest.New(t, fleet)
	p.Sh("systemctl start " + services + " || { journalctl -n 30 >&2; exit 1; }")
	t.Cleanup(func() { p.Sh("systemctl stop " + services) })
	return p
}

// record puts a program in front of the real one that notes each command line. It returns what has been noted since it was last called.
func record(t *testing.T, p *plantest.Project, program string) (calls func() []string) {
	t.Helper()
	path := "/usr/local/sbin/" + program
	p.Sh(`real=$(command -v ` + program + `); install -m 666 /dev/null /run/calls
		printf '#!/bin/sh\necho "call $*" >>/run/calls\nexec %s "$@"\n' "$real" >` + path + `; chmod 755 ` + path + `; ln -s ` + path + ` /usr/local/bin/`)
	t.Cleanup(func() { p.Sh("rm " + path + " /usr/local/bin/" + program) })
	return func() []string {
		return strings.FieldsFunc(p.Sh("cat /run/calls; : >/run/calls"), func(r rune) bool { return r == '\n' })
	}
}
