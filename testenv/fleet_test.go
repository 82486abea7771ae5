package testenv_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/testenv"
)

const readBoot = "cat /proc/sys/kernel/random/boot_id"

// bothKinds holds embedded hosts to what system hosts really do.
func bothKinds(t *testing.T, o testenv.Options, test func(*testing.T, *testenv.Fleet)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, testenv.Options) *testenv.Fleet{"system": testenv.System, "embedded": testenv.Embedded} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, o))
		})
	}
}

func clientConfig(t *testing.T, f *testenv.Fleet, user string) *ssh.ClientConfig {
	t.Helper()
	key, err := os.ReadFile(f.KeyFile)
	must(t, err)
	signer, err := ssh.ParsePrivateKey(key)
	must(t, err)
	check, err := knownhosts.New(f.KnownHosts)
	must(t, err)
	return &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: check, HostKeyAlgorithms: []string{ssh.KeyAlgoED25519}}
}

func login(t *testing.T, f *testenv.Fleet, h *testenv.Host, user string) *ssh.Client {
	t.Helper()
	client, err := ssh.Dial("tcp", h.Addr(), clientConfig(t, f, user))
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func run(client *ssh.Client, command string) (string, error) {
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	out, err := session.CombinedOutput(command)
	return strings.TrimSpace(string(out)), err
}

func sh(t *testing.T, h *testenv.Host, script string) string {
	t.Helper()
	out, err := h.Sh(script)
	must(t, err)
	return strings.TrimSpace(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLoginsAndFiles(t *testing.T) {
	bothKinds(t, testenv.Options{Names: []string{"db1", "web1"}}, func(t *testing.T, f *testenv.Fleet) {
		db, web := f.Host("db1"), f.Host("web1")
		if out, err := run(login(t, f, db, "ops"), "sudo -n uname -n"); out != "db1" || err != nil {
			t.Errorf("as ops: %q, %v", out, err)
		}
		if _, err := ssh.Dial("tcp", db.Addr(), clientConfig(t, f, "stranger")); err == nil {
			t.Error("an unknown user logged in")
		}
		client := login(t, f, web, "root")
		_, err := run(client, "exit 7")
		if exit, ok := errors.AsType[*ssh.ExitError](err); !ok || exit.ExitStatus() != 7 {
			t.Errorf("exit 7 gave %v", err)
		}
		_, err = web.Sh("echo why >&2; sleep 600 & exit 3")
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 || !strings.Contains(err.Error(), "why") {
			t.Errorf("a failing script gave %v", err)
		}

		files, err := sftp.NewClient(client)
		must(t, err)
		file, err := files.Create("upload")
		must(t, err)
		_, err = file.ReadFrom(bytes.NewReader(make([]byte, 1<<20)))
		must(t, errors.Join(err, file.Chmod(0o600), file.Close(), files.PosixRename("upload", "kept")))
		if got := sh(t, web, "echo >>kept; wc -c <kept"); got != "1048577" {
			t.Errorf("the upload has %s bytes", got)
		}
		sh(t, db, "test ! -e kept")
	})
}

func TestRebootsAndPower(t *testing.T) {
	bothKinds(t, testenv.Options{DemoApp: true}, func(t *testing.T, f *testenv.Fleet) {
		h := f.Hosts[0]
		boot := sh(t, h, readBoot)
		newBoot := func() bool {
			now, err := h.Sh(readBoot)
			if now = strings.TrimSpace(now); err != nil || now == boot {
				return false
			}
			boot = now
			return true
		}

		sh(t, h, `touch kept "${TMPDIR:-/tmp}/lost"; nohup sh -c 'while echo >>ticks; do sleep 0.02; done' >/dev/null 2>&1 &
			until [ -e ticks ]; do sleep 0.02; done`)
		client := login(t, f, h, "root")
		_, _ = run(client, "systemctl reboot") // the reboot may outrun its answer
		_ = client.Wait()
		expect.Eventually(t, "it has rebooted", newBoot)
		h.PowerOn()
		sh(t, h, `set -e; test -e kept; test ! -e "${TMPDIR:-/tmp}/lost"; rm ticks; sleep 0.2; test ! -e ticks`)

		h.Crash()
		if !newBoot() {
			t.Error("a crash kept the boot")
		}
		sh(t, h, "test -e kept")

		_, _ = h.Sh("poweroff; sleep 600") // a script that is still running must not hold up the shutdown
		expect.Eventually(t, "it is off", func() bool { _, err := h.Sh("true"); return err != nil && strings.Contains(err.Error(), "powered off") })
		if _, err := ssh.Dial("tcp", h.Addr(), clientConfig(t, f, "root")); err == nil {
			t.Error("logged in to a host that is off")
		}

		h.Reset()
		if out, err := run(login(t, f, h, "root"), "test ! -e kept && systemctl is-active demo-app"); out != "active" || err != nil {
			t.Errorf("after a reset: %q, %v", out, err)
		}
	})
}

func TestPackagesAndServices(t *testing.T) {
	const list = `dpkg-query -W -f '${Package} ${Version} ${Status}\n' | grep ^demo-`
	steps := []struct{ script, want string }{
		{list, "demo-kernel 1.0 install ok installed\ndemo-lib 1.0 install ok installed"},
		{"ls /run/reboot-required 2>/dev/null || echo none", "none"},
		{"apt-cache policy demo-lib | head -n 3", "demo-lib:\n  Installed: 1.0\n  Candidate: 2.0"},
		{"apt-mark hold demo-lib >/dev/null; apt-mark showhold; apt-get -s dist-upgrade | grep ^Inst", "demo-lib\nInst demo-kernel [1.0] (2.0 localhost [all])"},
		{"apt-get -qy dist-upgrade >/dev/null; ls /run/reboot-required", "/run/reboot-required"},
		{"apt-get -qy install demo-tool=1.0 demo-app >/dev/null; apt-get -qy purge demo-kernel >/dev/null; " + list,
			"demo-app 1.0 install ok installed\ndemo-dep 1:1.5-2 install ok installed\ndemo-lib 1.0 hold ok installed\ndemo-tool 1.0 install ok installed"},
		{"apt-get -qy install nothing 2>&1 >/dev/null; echo $?", "E: Unable to locate package nothing\n100"},
		{"apt-get -qy install demo-broken >/dev/null 2>&1; echo $?; dpkg-query -W -f '${Status}' demo-broken", "100\ninstall ok half-configured"},
		{"systemctl is-active demo-app; echo $?; systemctl is-enabled demo-app; echo $?", "inactive\n3\ndisabled\n1"},
		{"systemctl -q enable --now demo-app; systemctl show -p ActiveState,UnitFileState demo-app", "ActiveState=active\nUnitFileState=enabled"},
		{"systemctl start nothing 2>/dev/null; echo $?", "5"},
		{"shutdown -r +30 2>/dev/null; cat /run/systemd/shutdown/scheduled | grep ^MODE; shutdown -c; ls /run/systemd/shutdown", "MODE=reboot"},
	}
	bothKinds(t, testenv.Options{}, func(t *testing.T, f *testenv.Fleet) {
		for _, step := range steps {
			if got := sh(t, f.Hosts[0], step.script); got != step.want {
				t.Errorf("%s\ngave:\n%s\nwant:\n%s", step.script, got, step.want)
			}
		}
	})
}

func TestForward(t *testing.T) {
	bothKinds(t, testenv.Options{}, func(t *testing.T, f *testenv.Fleet) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
		defer server.Close()
		h, address := f.Hosts[0], server.Listener.Addr().String()
		must(t, h.Forward(address, address))
		through := login(t, f, h, "root")
		client := http.Client{Transport: &http.Transport{DialContext: through.DialContext}}
		response, err := client.Get(server.URL)
		must(t, err)
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); string(body) != "hello" {
			t.Errorf("the host fetched %q", body)
		}
		if h.Forward(address, net.JoinHostPort("", "80")) == nil {
			t.Error("forwarded to an address that is not a loopback one")
		}
	})
}

func TestToolsLayer(t *testing.T) {
	t.Parallel()
	h := testenv.System(t, testenv.Options{Tools: true}).Hosts[0]
	got := sh(t, h, `set -e; command -v pip virtualenv fish needrestart >/dev/null
		dnf -qy install demo-tool >/dev/null; zypper -qn update demo-lib >/dev/null; rpm -q demo-dep demo-kernel demo-lib`)
	if want := "demo-dep-1.5-2.noarch\ndemo-kernel-1.0-1.noarch\ndemo-lib-2.0-1.noarch"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestBadOptions(t *testing.T) {
	for _, o := range []testenv.Options{
		{Hosts: -1}, {Hosts: 2, Names: []string{"a"}}, {Names: []string{"a", "a"}}, {Names: []string{"a/b"}}, {Dir: t.TempDir()},
		{Distros: []testenv.Distro{"centos"}}, {Distros: []testenv.Distro{testenv.Rocky}},
		{Hosts: 1, Distros: []testenv.Distro{testenv.Debian12, testenv.Debian12}},
	} {
		if f, err := testenv.Start(t.Context(), testenv.EmbeddedHosts, o); err == nil {
			t.Errorf("%+v started a fleet (closing it: %v)", o, f.Close())
		}
	}
}
