package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const (
	noClientStatus = 96
	stallLimit     = 2 * time.Minute
)

// clientScript downloads to file with curl or wget. Without a file, it only asks whether the URL is there.
func (s *Source) clientScript(file string) string {
	return downloadScript.With(shell.Vars{
		"file": file, "insecure": shell.Flag(s.anyCertificate),
		"stall_seconds": strconv.Itoa(int(stallLimit.Seconds())), "no_client": strconv.Itoa(noClientStatus),
	})
}

func (s *Source) runClient(ctx context.Context, c *modules.Call, name, script string) (modules.Output, error) {
	return c.Host.Act(ctx, modules.Action{Name: name, Script: script, Stdin: []byte(s.url + "\n"), Repeatable: true, Harmless: true})
}

// reachable tells whether a URL among several sources is there.
func (s *Source) reachable(ctx context.Context, c *modules.Call) error {
	out, err := s.runClient(ctx, c, "reach", s.clientScript(""))
	if err != nil || out.Status == 0 {
		return err
	}
	if out.Status == noClientStatus && s.request(ctx, c, http.MethodHead, io.Discard) == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), error(notFound(s.Name+" was not found")))
}

// download fills the empty private file at path, or stages another in dir, and checks the result.
func (s *Source) download(ctx context.Context, c *modules.Call, path, dir string) (string, error) {
	have := hostfile.Sum{Algorithm: cmp.Or(s.Sum.Algorithm, hostfile.SHA256)}
	script := s.clientScript(hostfile.Operand(path)) + hostfile.Hasher(have.Algorithm) + `$hasher <"$file"`
	// With the path in its name, a resumed job does not take an earlier download for this one.
	out, err := s.runClient(ctx, c, "download "+path, script)
	switch {
	case err != nil:
		return "", err
	case out.Status == noClientStatus:
		path, have.Hex, err = s.relay(ctx, c, dir, have.Algorithm)
	default:
		have.Hex, _, _ = strings.Cut(out.Stdout, " ")
		err = out.Err()
	}
	if err != nil {
		return "", fmt.Errorf("Failed to cache %s: %w", s.Name, err)
	}
	if s.Sum.Hex == "" {
		s.Sum = have
	}
	return path, s.compare(s.Sum, have)
}

// relay downloads for a host that has no client: through its SSH connection, and back again.
func (s *Source) relay(ctx context.Context, c *modules.Call, dir, algorithm string) (path, sum string, err error) {
	spool, err := os.CreateTemp("", "plan-download-")
	if err != nil {
		return "", "", err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	wanted, transfer := hostfile.Algorithms[algorithm](), sha256.New()
	if err := s.request(ctx, c, http.MethodGet, io.MultiWriter(spool, wanted, transfer)); err != nil {
		return "", "", err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return "", "", err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(spool, 0, size)), nil }
	path, err = c.Host.Stage(ctx, modules.Content{Open: open, Size: size, SHA256: hex.EncodeToString(transfer.Sum(nil))}, dir)
	return path, hex.EncodeToString(wanted.Sum(nil)), err
}

func (s *Source) request(ctx context.Context, c *modules.Call, method string, body io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallLimit, func() { cancel(errors.New("the server stopped sending")) })
	defer stalled.Stop()
	transport := &http.Transport{
		DialContext:        func(ctx context.Context, _, address string) (net.Conn, error) { return c.Host.Dial(ctx, address) },
		TLSClientConfig:    &tls.Config{InsecureSkipVerify: s.anyCertificate},
		DisableCompression: true,
	}
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, method, s.url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	_, err = io.Copy(io.MultiWriter(body, progress{stalled}), response.Body)
	return err
}

// progress puts off a timer whenever it is written to.
type progress struct{ timer *time.Timer }

func (p progress) Write(data []byte) (int, error) {
	p.timer.Reset(stallLimit)
	return len(data), nil
}
