package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"reflect"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/testenv"
)

func (r *rig) connections() int { return r.host.Traffic().Connections }

// writeJumps makes the host its own jump host, once and twice over.
func (r *rig) writeJumps() {
	r.write("known_hosts", r.name+",127.0.0.1 "+r.fleet.HostKey)
	r.write("config", "Include hosts\nHost *\n HostName 127.0.0.1\n User root\n IdentityFile "+r.fleet.KeyFile)
	r.write("hosts", fmt.Sprintf("Host gate\n Port %d\nMatch originalhost inner\n ProxyJump gate\nHost far\n ProxyJump gate,ops@middle\n", r.host.Port))
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	fleet := testenv.System(t, testenv.Options{})
	run := func(name string, test func(*rig)) {
		t.Run(name, func(t *testing.T) { test(newRig(t, fleet, Options{})) })
	}
	inner := Endpoint{Name: "inner", Timeout: time.Minute}

	run("one connection to a jump host, made again after a drop", func(r *rig) {
		r.writeJumps()
		before := r.connections()
		atOnce(5, func() { r.enters(inner) })
		r.enters(Endpoint{Name: "far", Timeout: time.Minute})
		r.host.Cut()
		r.enters(inner)
		if made := r.connections() - before; made != 2 {
			r.Errorf("%d connections, want 2", made)
		}
		r.Close()
		expect.Eventually(r.T, "the jump host's connection ends", func() bool { return r.host.Traffic().Open == 0 })
	})
	run("ConnectTimeout lengthens the timeout, unless the inventory has one", func(r *rig) {
		e := r.root("ConnectTimeout=90")
		for _, c := range []struct{ own, want time.Duration }{{time.Minute, time.Minute}, {0, 90 * time.Second}} {
			e.Timeout = c.own
			if r.enters(e); r.Timeout(e) != c.want {
				r.Errorf("the timeout is %s, want %s", r.Timeout(e), c.want)
			}
		}
	})
	run("faults on the way are named", func(r *rig) {
		r.writeJumps()
		r.fails(Endpoint{Name: "inner", Port: 9}, Network, "the jump host root@", "cannot reach 127.0.0.1:9 (Connection refused)")
		r.fails(Endpoint{Name: "a", SSHOptions: []string{"ProxyJump=nobody@gate"}}, Refused, "jump host: nobody@")
		r.fails(r.root("ProxyCommand=sh -c 'echo no token for %h >&2'"), Network, "its ProxyCommand said: no token for 127.0.0.1")
	})
	run("ProxyCommand", func(r *rig) {
		if _, err := exec.LookPath("ssh"); err != nil {
			r.Skip(err)
		}
		r.writeJumps()
		r.enters(Endpoint{Name: "a", Timeout: time.Minute, SSHOptions: []string{"ProxyCommand=ssh -F " + fleet.SSHConfig + " -W %h:%p web1"}})
		expect.Eventually(r.T, "the command ends with its connection", func() bool { return r.host.Traffic().Open == 0 })
	})
	run("a stalled handshake ends at the timeout", func(r *rig) {
		r.writeJumps()
		r.enters(inner)
		r.host.Freeze()
		defer r.host.Thaw()
		direct := r.root()
		direct.Timeout = 300 * time.Millisecond
		r.fails(direct, Network, "no SSH greeting", "300ms")
		r.fails(Endpoint{Name: "inner", Timeout: direct.Timeout}, Network, "no answer through the jump host", "300ms")
		r.fails(Endpoint{Name: "a", Timeout: direct.Timeout, SSHOptions: []string{"ProxyJump=ops@gate"}}, Network, "300ms")

		ctx, cancel := context.WithCancel(r.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		if _, err := r.Dial(ctx, r.root()); !errors.Is(err, context.Canceled) {
			r.Errorf("a cancelled login gives %v", err)
		}
	})
	run("many logins stay under MaxStartups", func(r *rig) {
		configureSSHD(r, r.host, "MaxStartups 10:100:10")
		r.host.SetDelay(20 * time.Millisecond)
		defer r.host.SetDelay(0)
		before := r.connections()
		atOnce(30, func() { r.enters(r.root()) })
		// All at once, sshd would drop 20. A busy one may drop a few, as it frees a place late.
		if dropped := r.connections() - before - 30; dropped >= 10 {
			r.Errorf("sshd dropped %d", dropped)
		}
	})
	run("logins that MaxStartups drops are made again", func(r *rig) {
		configureSSHD(r, r.host, "MaxStartups 1")
		before := r.connections()
		atOnce(6, func() { r.enters(r.root()) })
		if r.connections()-before <= 6 {
			r.Error("sshd dropped none")
		}
	})
	run("a dead host is not tried for long", func(r *rig) {
		r.host.PowerOff()
		before := r.connections()
		r.fails(r.root(), Network, "closed the connection before SSH began")
		if tries := r.connections() - before; tries > 1+quickRetries {
			r.Errorf("%d tries", tries)
		}
	})
}

func TestRouteNeedsNoConnection(t *testing.T) {
	r := newRig(t, &testenv.Fleet{KeyFile: "/key", Hosts: []*testenv.Host{{Port: 2200}}}, Options{})
	r.writeJumps()
	r.write("hosts", "Host far\n ProxyJump gate:1,ops@middle\nHost gate\n ProxyCommand nc %h %p\nHost a\n ProxyJump b\nHost b\n ProxyJump a\n")
	got, err := r.Route(t.Context(), Endpoint{Name: "id", Host: "me@far", Port: 23, IdentityFiles: []string{"~/.ssh/own"}})
	want := Route{
		User: "me", Host: "127.0.0.1", Port: 23, IdentityFiles: []string{r.path("own"), "/key"},
		Via: []string{"nc 127.0.0.1 1", "root@127.0.0.1:1", "ops@127.0.0.1:22"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	r.fails(Endpoint{Name: "a"}, Config, "ProxyJump loops")
	r.fails(Endpoint{Name: "x", Down: "it is halted"}, Network, "it is halted")

	missing := r.path("missing")
	r.Dialer = NewDialer(Options{ConfigFile: missing})
	r.fails(Endpoint{Name: "x"}, Config, missing)
}

func TestWhatIsNotSSHD(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	host := &testenv.Host{Address: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
	r := newRig(t, &testenv.Fleet{Hosts: []*testenv.Host{host}}, Options{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 100))
			fmt.Fprint(conn, "HTTP/1.1 400 \x1b[31mBad Request\r\n")
			conn.Close()
		}
	}()
	r.fails(r.as("root"), Network, "it said: HTTP/1.1 400 [31mBad Request")
	listener.Close()
	<-done
	r.fails(r.as("root"), Network, "connection refused", "check the address and port")
}
