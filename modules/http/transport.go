package http

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const noCurlStatus = 127

// hostError is a failure to ask at all, which no further attempt would mend.
type hostError struct{ error }

// hostTransport makes one exchange from the host's side. It prefers the host's curl, which
// works where sshd forbids forwarding, and as a job is never sent twice.
type hostTransport struct {
	call *modules.Call
	request
}

func (t *hostTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		defer r.Body.Close()
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	onlyReads := slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method)
	out, err := t.call.Host.Act(r.Context(), modules.Action{
		Name: "request", Script: t.curlScript(r, len(body) > 0 || !onlyReads), Stdin: body,
		Repeatable: onlyReads, Harmless: onlyReads, Quiet: true,
	})
	switch {
	case err != nil:
		return nil, hostError{err}
	case out.Status == noCurlStatus:
		again := r.Clone(r.Context())
		again.Body = io.NopCloser(bytes.NewReader(body))
		if len(body) == 0 {
			again.Body = http.NoBody
		}
		return t.tunnel(again)
	case out.Truncated:
		return nil, errTooLarge
	case out.Status != 0:
		firstLine, _, _ := strings.Cut(out.Err().Error(), "\n")
		return nil, errors.New(firstLine)
	}
	return finalResponse(bufio.NewReader(strings.NewReader(out.Stdout)), r)
}

func finalResponse(raw *bufio.Reader, r *http.Request) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(raw, r)
		if err != nil || response.StatusCode >= http.StatusOK {
			return response, err
		}
		response.Body.Close()
	}
}

var curlEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// curlScript prints the answer as it came. The URL and headers, which may hold secrets, stay out of curl's arguments.
func (t *hostTransport) curlScript(r *http.Request, hasBody bool) string {
	var config strings.Builder
	set := func(option, content string) {
		fmt.Fprintf(&config, "%s = \"%s\"\n", option, curlEscapes.Replace(content))
	}
	address := *r.URL
	address.User = nil // the client has made a header of it
	set("url", address.String())
	// The curl of RHEL 7 knows neither fractions of seconds nor http1.1, which is all that it speaks. In a file, it skips such lines.
	set("max-time", fmt.Sprintf("%.0f", math.Ceil(t.Timeout.Seconds())))
	set("max-time", fmt.Sprintf("%.3f", t.Timeout.Seconds()))
	config.WriteString("http1.1\n")
	set("header", "Expect:")
	if r.Host != "" {
		set("header", "Host: "+r.Host)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		set("header", name+": "+r.Header.Get(name))
	}
	if r.Method == http.MethodHead {
		config.WriteString("head\n")
	} else {
		set("request", r.Method)
	}
	if hasBody {
		set("data-binary", "@-")
	}
	if !t.VerifySSL {
		config.WriteString("insecure\n")
	}
	if t.CABundle != "" {
		set("cacert", t.CABundle)
	}
	for i, file := range t.Cert {
		set([]string{"cert", "key"}[i], file)
	}
	return fmt.Sprintf(`command -v curl >/dev/null || exit %d
{ printf %%s %s | curl -q -sSgi -K /dev/fd/3 --raw --proto =http,https --noproxy '*' --connect-timeout 20 3<&0 <&4; } 4<&0
`, noCurlStatus, shell.Quote(config.String()))
}

// tunnel serves a host without curl, through its SSH connection.
func (t *hostTransport) tunnel(r *http.Request) (*http.Response, error) {
	settings := &tls.Config{InsecureSkipVerify: !t.VerifySSL}
	if len(t.Cert) > 0 {
		return nil, hostError{errors.New("cert needs curl on the host")}
	}
	if r.URL.Scheme == "https" && t.VerifySSL {
		var err error
		if settings.RootCAs, err = t.authorities(r.Context()); err != nil {
			return nil, hostError{err}
		}
	}
	transport := &http.Transport{
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return t.call.Host.Dial(ctx, address) },
		TLSClientConfig: settings, DisableCompression: true, DisableKeepAlives: true,
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), t.Timeout, errors.New("the request timed out"))
	defer cancel()
	response, err := transport.RoundTrip(r.WithContext(ctx))
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
		return nil, hostError{errors.New("the host has no curl, and its sshd forbids forwarding: install curl")}
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := readBounded(response.Body)
	if err != nil {
		return nil, err
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
}

// authorities returns those that the host trusts or, if it knows none, nil for the controller's.
func (t *hostTransport) authorities(ctx context.Context) (*x509.CertPool, error) {
	bundles := systemBundles
	if t.CABundle != "" {
		bundles = []string{t.CABundle}
	}
	for _, path := range bundles {
		bundle, err := hostfile.Read(ctx, t.call, path)
		if err != nil {
			return nil, err
		}
		if pool := x509.NewCertPool(); pool.AppendCertsFromPEM([]byte(bundle.Text)) {
			return pool, nil
		}
	}
	if t.CABundle != "" {
		return nil, fmt.Errorf("ca_bundle %s is missing or holds no certificate", t.CABundle)
	}
	return nil, nil
}
