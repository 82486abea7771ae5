package login

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

const maxBanner = 4096

// An attempt is one connection's handshake and login.
type attempt struct {
	*Dialer
	*destination
	began time.Time
	// hostKeyTypes, if set, are the only kinds of host key to ask for.
	hostKeyTypes []string
	link         *link

	// The handshake's goroutine writes these; read them once it has ended.
	betterHostKeyTypes []string
	authentication

	bannerMu sync.Mutex
	banner   string
}

func (a *attempt) run(ctx context.Context) (*ssh.Client, *Error) {
	config, failure := a.clientConfig()
	if failure != nil {
		return nil, failure
	}
	if a.link, failure = a.connect(ctx, a.destination); failure != nil {
		return nil, failure
	}
	type outcome struct {
		client *ssh.Client
		err    error
	}
	// A goroutine of its own, as a prompt or an agent cannot be interrupted.
	done := make(chan outcome, 1)
	go func() {
		conn, channels, requests, err := ssh.NewClientConn(a.link, a.address(), config)
		if err != nil {
			done <- outcome{err: err}
			return
		}
		done <- outcome{client: ssh.NewClient(conn, channels, requests)}
	}()
	select {
	case result := <-done:
		if result.err == nil {
			return result.client, nil
		}
		failure = a.withLacked(a.explain(result.err))
	case <-ctx.Done():
		a.link.Close()
		failure = a.stalled(ctx)
	}
	a.bannerMu.Lock()
	defer a.bannerMu.Unlock()
	failure.Banner = printable(a.banner)
	return nil, failure
}

func (a *attempt) noteBanner(message string) error {
	a.bannerMu.Lock()
	defer a.bannerMu.Unlock()
	a.banner += message
	a.banner = a.banner[max(len(a.banner)-maxBanner, 0):]
	return nil
}

var (
	secure   = ssh.SupportedAlgorithms()
	insecure = ssh.InsecureAlgorithms()

	// The post-quantum exchange where the host has it. P-256 comes before X25519 as
	// sshd does it in OpenSSL's assembly, and X25519 in its own portable C.
	defaultKex = sshconfig.Algorithms("^"+ssh.KeyExchangeMLKEM768X25519+","+ssh.KeyExchangeECDHP256).
			Apply(secure.KeyExchanges, secure.KeyExchanges)
	allKex     = slices.Concat(secure.KeyExchanges, insecure.KeyExchanges, []string{"curve25519-sha256@libssh.org"})
	allCiphers = slices.Concat(secure.Ciphers, insecure.Ciphers)
	allMACs    = slices.Concat(secure.MACs, insecure.MACs)
)

func (a *attempt) clientConfig() (*ssh.ClientConfig, *Error) {
	check, failure := a.newHostKeyCheck()
	if failure != nil {
		return nil, failure
	}
	config := &ssh.ClientConfig{
		Config: ssh.Config{
			KeyExchanges: a.KexAlgorithms.Apply(defaultKex, allKex),
			Ciphers:      a.Ciphers.Apply(secure.Ciphers, allCiphers),
			MACs:         a.MACs.Apply(secure.MACs, allMACs),
		},
		User:              a.User,
		HostKeyAlgorithms: check.algorithms(),
		HostKeyCallback:   check.verify,
		AuthCallback:      a.nextMethod,
		BannerCallback:    a.noteBanner,
	}
	// The library would take an empty list to mean its defaults.
	for keyword, offered := range map[string][]string{
		"KexAlgorithms": config.KeyExchanges, "Ciphers": config.Ciphers, "MACs": config.MACs, "HostKeyAlgorithms": config.HostKeyAlgorithms,
	} {
		if len(offered) == 0 {
			return nil, failed(Config, nil, "the SSH configuration's %s for %s leaves no algorithm that plan has; add one, or "+useOwnSSH, keyword, a.address())
		}
	}
	return config, nil
}
