package http

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// maxBody bounds an answer, which is held in memory and kept with the job.
const maxBody = 16 << 20

var errTooLarge = fmt.Errorf("the answer is larger than %d MiB", maxBody>>20)

type request struct {
	Method     string        `salt:"method" default:"GET" help:"The request's method."`
	Params     *modules.Map  `salt:"params,credentials" help:"Parameters to add to the URL."`
	Data       modules.Value `salt:"data,credentials" help:"The body: text, or a map to send as a form."`
	HeaderDict *modules.Map  `salt:"header_dict,credentials" help:"Headers, as a map."`
	HeaderList []string      `salt:"header_list,credentials" help:"Headers, each as 'Name: value'."`
	Username   string        `salt:"username" help:"The user for basic authentication."`
	Password   string        `salt:"password,secret" help:"That user's password."`
	Agent      string        `salt:"agent" default:"plan" help:"The User-Agent header."`
	VerifySSL  bool          `salt:"verify_ssl" default:"true" help:"Check the server's certificate."`
	CABundle   string        `salt:"ca_bundle" help:"A file on the host with the authorities to trust, in place of the host's own."`
	Cert       []string      `salt:"cert" help:"A file on the host with a client certificate and its key, or the two files. Needs curl."`
	Timeout    time.Duration `salt:"timeout" default:"3600" help:"Seconds that one request may take."`
	RaiseError bool          `salt:"raise_error" default:"true" help:"Take a status outside 2xx as an error, and leave out its body."`
	Headers    bool          `salt:"headers" help:"Return the answer's headers."`
	Decode     bool          `salt:"decode" help:"Return the parsed body as 'dict'."`
	DecodeType string        `salt:"decode_type" default:"auto" help:"json, yaml or plain; auto goes by the Content-Type."`
}

// report holds the parts of an answer that a function gives on demand, and a state always.
type report struct {
	Status bool `salt:"status" help:"Return the status."`
	Text   bool `salt:"text" help:"Return the body as 'text' too."`
}

func (r request) validate(address string) error {
	_, isList := r.Data.(*value.List)
	switch {
	case !slices.Contains([]string{"auto", "json", "yaml", "plain"}, r.DecodeType):
		return fmt.Errorf("decode_type must be auto, json, yaml or plain, not %q", r.DecodeType)
	case len(r.Cert) > 2:
		return errors.New("cert takes one file, or a certificate and a key")
	case r.Timeout <= 0:
		return errors.New("timeout must be above 0")
	case isList:
		return errors.New("data must be text or a map")
	}
	_, err := r.build(context.Background(), address)
	return err
}

func (r request) build(ctx context.Context, address string) (*http.Request, error) {
	var body string
	switch data := r.Data.(type) {
	case nil:
	case *modules.Map:
		body = encodeForm(data)
	default:
		body = value.Str(data)
	}
	built, err := http.NewRequestWithContext(ctx, strings.ToUpper(r.Method), address, strings.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the request is not valid: %w", withoutURL(err))
	}
	if (built.URL.Scheme != "http" && built.URL.Scheme != "https") || built.URL.Host == "" {
		return nil, errors.New("the URL must start with http:// or https:// and name a server")
	}
	query := strings.ReplaceAll(built.URL.RawQuery, " ", "%20")
	built.URL.RawQuery = strings.Trim(query+"&"+encodeForm(r.Params), "&")
	built.Header.Set("User-Agent", r.Agent)
	if body != "" {
		built.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if r.Username != "" {
		built.SetBasicAuth(r.Username, r.Password)
	}
	return built, r.addHeaders(built)
}

func (r request) addHeaders(to *http.Request) error {
	var lines []string
	for name, content := range r.HeaderDict.All() {
		lines = append(lines, value.Str(name)+":"+value.Text(content, r.HeaderDict.Origin(name)))
	}
	for _, line := range append(lines, r.HeaderList...) {
		name, content, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !found || name == "" || strings.ContainsAny(name, " \t@;") {
			return errors.New("a header must be written as 'Name: value'")
		}
		to.Header.Set(name, strings.TrimSpace(content))
	}
	for name, contents := range to.Header {
		if strings.ContainsAny(name+contents[0], "\r\n\x00") {
			return fmt.Errorf("the header %q holds a line break or a NUL byte", name)
		}
	}
	to.Host = to.Header.Get("Host")
	to.Header.Del("Host")
	return nil
}

// encodeForm keeps the order of the fields, which url.Values would sort.
func encodeForm(fields *modules.Map) string {
	var pairs []string
	for name, content := range fields.All() {
		pairs = append(pairs, url.QueryEscape(value.Str(name))+"="+url.QueryEscape(value.Str(content)))
	}
	return strings.Join(pairs, "&")
}

// withoutURL leaves out the URL, which may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// send returns Salt's account of a request. What the server or the network did wrong is
// in its "error"; an error returned means that the host could not ask.
func (r request) send(ctx context.Context, c *modules.Call, address string, wanted report) (*modules.Map, error) {
	built, err := r.build(ctx, address)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: &hostTransport{c, r}}).Do(built)
	if broken, ok := errors.AsType[hostError](err); ok {
		return nil, broken.error
	}
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = readBody(response)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && wanted.Status:
		return modules.MapOf("status", 0, "error", withoutURL(err).Error()), nil
	case err != nil:
		return modules.MapOf("error", withoutURL(err).Error()), nil
	case r.RaiseError && response.StatusCode/100 != 2:
		return modules.MapOf("status", response.StatusCode, "error", "HTTP "+strings.Replace(response.Status, " ", ": ", 1)), nil
	}
	return r.describe(response, strings.ToValidUTF8(string(body), "\uFFFD"), wanted), nil
}

func readBody(response *http.Response) ([]byte, error) {
	body, err := readBounded(response.Body)
	if err != nil || len(body) == 0 || response.Header.Get("Content-Encoding") != "gzip" {
		return body, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return readBounded(unpacked)
}

func readBounded(reader io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(reader, maxBody+1))
	if len(body) > maxBody {
		return nil, errTooLarge
	}
	return body, err
}

func (r request) describe(response *http.Response, body string, wanted report) *modules.Map {
	data := modules.MapOf("body", body)
	if wanted.Status {
		data.Set("status", response.StatusCode)
	}
	if r.Headers {
		headers := value.NewMap()
		for _, name := range slices.Sorted(maps.Keys(response.Header)) {
			headers.Set(name, strings.Join(response.Header[name], ","))
		}
		data.Set("headers", headers)
	}
	if r.Decode {
		switch parsed, isData, err := r.parse(body, response.Header.Get("Content-Type")); {
		case err != nil:
			data.Set("error", "the answer cannot be decoded: "+err.Error())
		case isData:
			data.Set("dict", parsed)
		default:
			wanted.Text = true
		}
	}
	if wanted.Text {
		data.Set("text", body)
	}
	return data
}

func (r request) parse(body, contentType string) (parsed modules.Value, isData bool, err error) {
	format := r.DecodeType
	if format == "auto" {
		format = contentType
	}
	switch {
	case strings.Contains(format, "xml"):
		return nil, false, errors.New("XML is not supported")
	case strings.Contains(format, "json") || format == "":
		parsed, err = value.ParseJSON([]byte(body))
	case strings.Contains(format, "yaml"):
		parsed, err = saltyaml.Load(body, saltyaml.Options{})
	default:
		return nil, false, nil
	}
	return parsed, true, err
}
