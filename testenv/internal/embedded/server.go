package embedded

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"

	"golang.org/x/crypto/ssh"
)

// serve is the host's sshd, for one connection.
func (h *host) serve(b *boot, conn net.Conn) {
	defer conn.Close()
	server, channels, requests, err := ssh.NewServerConn(conn, h.rack.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			go h.serveSession(b, server.User(), channel)
		case "direct-tcpip":
			go serveForward(channel)
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "not supported")
		}
	}
}

func (h *host) serveSession(b *boot, user string, offer ssh.NewChannel) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	started := false
	for request := range requests {
		var argument struct{ Text string }
		_ = ssh.Unmarshal(request.Payload, &argument) // "shell" has none
		var work func() int
		switch {
		case started:
		case request.Type == "exec":
			work = func() int { return h.attach(b, h.command(b, user, "-c", argument.Text), channel) }
		case request.Type == "shell":
			work = func() int { return h.attach(b, h.command(b, user), channel) }
		case request.Type == "subsystem" && argument.Text == "sftp":
			work = func() int { return h.serveFiles(channel) }
		}
		_ = request.Reply(work != nil, nil)
		if work != nil {
			started = true
			go func() {
				defer channel.Close()
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(work())}))
			}()
		}
	}
}

// attach runs cmd on a channel. As under sshd without a terminal, a lost
// connection sends no signal: the command finds its pipes closed.
func (h *host) attach(b *boot, cmd *exec.Cmd, channel ssh.Channel) (status int) {
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err == nil {
		go func() {
			defer stdin.Close()
			_, _ = io.Copy(stdin, channel)
		}()
		err = h.run(b, cmd)
	}
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.Exited() {
		return exit.ExitCode()
	}
	if err != nil {
		fmt.Fprintln(channel.Stderr(), err)
		return 255
	}
	return 0
}

// serveForward connects to this machine's loopback, and nowhere else.
func serveForward(offer ssh.NewChannel) {
	var request struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}
	_ = ssh.Unmarshal(offer.ExtraData(), &request) // then it has no host, and is refused
	if request.Host == "localhost" {
		request.Host = "127.0.0.1"
	}
	address, err := netip.ParseAddr(request.Host)
	if err != nil || !address.IsLoopback() {
		_ = offer.Reject(ssh.Prohibited, "an embedded host reaches only loopback addresses")
		return
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, uint16(request.Port))))
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer conn.Close()
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.CloseWrite()
	}()
	go func() {
		_, _ = io.Copy(channel, conn)
		channel.Close()
	}()
	ssh.DiscardRequests(requests) // until the channel closes
}
