package sshexec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/checksum/hashed"
)

const (
	// Login noise can leave the handshake waiting for bytes that never come.
	sftpStartLimit = 5 * time.Second
	// Writes in flight add up to twice sshd's window.
	sftpInFlight = 4 << 20
	// Every server takes the small packet, and OpenSSH the large one.
	sftpSmallPacket, sftpLargePacket = 32 << 10, 255 << 10
)

// uploadBySFTP fills a file that the shell has made, and returns the sums of what
// it sent. It never creates one, so a server that sees another root folder fails here.
func (l *link) uploadBySFTP(ctx context.Context, u Upload, path string) (hashed.Sums, error) {
	defer context.AfterFunc(ctx, func() { l.Close(errClosedByUs) })()
	channel, requests, err := l.Client().OpenChannel("session", nil)
	if err != nil {
		return hashed.Sums{}, err
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	client, err := l.startSFTP(channel)
	if err != nil {
		return hashed.Sums{}, err
	}
	file, err := client.OpenFile(path, os.O_WRONLY)
	if err != nil {
		return hashed.Sums{}, err
	}
	return u.sendTo(func(contents io.Reader) error {
		_, err := file.ReadFromWithConcurrency(contents, 0)
		return cmp.Or(err, file.Close())
	})
}

func (l *link) startSFTP(channel ssh.Channel) (*sftp.Client, error) {
	defer time.AfterFunc(sftpStartLimit, func() { channel.Close() }).Stop()
	granted, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"}))
	if err != nil || !granted {
		return nil, cmp.Or(err, errors.New("the host has no SFTP"))
	}
	packet := sftpSmallPacket
	if l.IsOpenSSH() {
		packet = sftpLargePacket
	}
	return sftp.NewClientPipe(channel, struct {
		io.Writer
		io.Closer
	}{l.Metered(channel), channel}, sftp.MaxPacketUnchecked(packet), sftp.MaxConcurrentRequestsPerFile(sftpInFlight/packet))
}
