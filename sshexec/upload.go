package sshexec

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/shell"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// Contents up to this size travel inside the request.
const maxInline = 256 << 10

// An Upload is contents for a host.
type Upload struct {
	// Open is called again if the link drops.
	Open func() (io.ReadCloser, error)
	Size int64
	// SHA256 is the contents' hash, in hex.
	SHA256 string
	// Dir is the folder to put the file in. Empty means a scratch folder.
	Dir string
}

var sha256Form = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Upload puts contents in a new file of mode 0600, checks it by hash, and returns
// its path. The caller renames it; otherwise Close removes it.
func (h *Host) Upload(ctx context.Context, u Upload) (path string, err error) {
	if u.SHA256 = strings.ToLower(u.SHA256); u.Open == nil || u.Size < 0 || !sha256Form.MatchString(u.SHA256) {
		return "", errors.New("an upload needs contents, their size and their SHA-256")
	}
	if strings.ContainsRune(u.Dir, 0) {
		return "", fmt.Errorf("the folder %q has a NUL byte in its name", u.Dir)
	}
	if u.Dir != "" && u.Dir[0] != '/' {
		u.Dir = "./" + u.Dir
	}
	err = h.persist(ctx, func(l *link, _ *outage) error {
		name, leftover := h.peer.stagedName(u.Dir)
		if u.Size <= maxInline {
			path, err = h.uploadInline(ctx, l, u, name)
		} else {
			path, err = h.uploadLarge(ctx, l, u, name)
		}
		if err != nil {
			h.peer.addLitter(leftover)
			return err
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.staged = append(h.staged, leftover)
		return nil
	})
	if err != nil {
		return "", err
	}
	return path, nil
}

// stagedName returns a name that nobody can foresee, and how to remove a file of that name.
func (p *peer) stagedName(dir string) (string, litter) {
	name := p.stagedFamily() + p.pool.instance + "-" + rand.Text()[:12]
	if dir == "" {
		return name, litter{pattern: name}
	}
	path := shell.Quote(dir + "/" + name)
	return name, litter{script: "[ ! -e " + path + " ] || rm -f " + path}
}

func (p *peer) stagedFamily() string { return "." + p.family() }

// create makes the file with what write prints, then runs check. It returns the path and check's output.
func (h *Host) create(ctx context.Context, l *link, dir, name, write, check string) (path, checked string, err error) {
	script := "plan_on_disk plan_create " + name
	if dir != "" {
		script = shell.Join("plan_create", name, dir)
	}
	if p := h.peer; p.pool.options.Resumed {
		script += " && " + shell.Join("plan_drop_staged", p.stagedFamily(), p.pool.instance)
	}
	commands := []Command{{Script: script + ` && printf '%s\0' "$plan_path" && ` + check}}
	reply, err := h.send(ctx, l, request{
		script: "plan_write() " + write + "\n" + runScript(commands, h.peer.endpoint.TTY) + "unset -f plan_write",
	})
	if err != nil {
		return "", "", err
	}
	outputs, err := outputsOf(reply, 1)
	if err != nil {
		return "", "", err
	}
	if outputs[0].Status != 0 {
		return "", "", writeFailure(outputs[0].Stderr)
	}
	path, checked, _ = strings.Cut(outputs[0].Stdout, "\x00")
	return path, checked, nil
}

func writeFailure(said string) error {
	return fmt.Errorf("cannot write the file on the host (does the folder exist, and has its disk room?): %s", strings.TrimSpace(said))
}

func (h *Host) uploadInline(ctx context.Context, l *link, u Upload, name string) (string, error) {
	var data bytes.Buffer
	if err := u.copyTo(&data); err != nil {
		return "", err
	}
	path, sum, err := h.create(ctx, l, u.Dir, name, wire.Printf(data.Bytes()), `plan_sum <"$plan_path"`)
	if err != nil {
		return "", err
	}
	return path, u.verify(sum)
}

func (h *Host) uploadLarge(ctx context.Context, l *link, u Upload, name string) (string, error) {
	// Writing a little first passes over a scratch place that is full.
	path, _, err := h.create(ctx, l, u.Dir, name, "{ printf '%"+strconv.Itoa(maxInline/2)+"s' ''; }", `true >"$plan_path"`)
	if err != nil {
		return "", err
	}
	// SFTP runs as the login's user, who cannot write the file under sudo.
	if e := h.peer.endpoint; !e.Sudo && e.SudoUser == "" && !l.noSFTP.Load() {
		err := l.uploadBySFTP(ctx, u, path)
		if err == nil {
			return path, h.verifyFile(ctx, l, u, path)
		}
		if errors.As(err, new(*sourceError)) {
			return "", err
		}
		// The shell tells a lost link or a full disk from a broken SFTP.
		l.noSFTP.Store(true)
	}
	return path, h.uploadByShell(ctx, l, u, path)
}

func (h *Host) verifyFile(ctx context.Context, l *link, u Upload, path string) error {
	commands := []Command{{Script: "plan_sum_large <" + shell.Quote(path)}}
	reply, err := h.send(ctx, l, request{script: runScript(commands, h.peer.endpoint.TTY)})
	if err != nil {
		return err
	}
	outputs, err := outputsOf(reply, 1)
	if err != nil {
		return err
	}
	return u.verify(outputs[0].Stdout + outputs[0].Stderr)
}

func (h *Host) uploadByShell(ctx context.Context, l *link, u Upload, path string) error {
	reply, err := h.send(ctx, l, request{
		script: shell.Join("plan_receive", path, strconv.FormatInt(u.Size, 10), u.SHA256),
		feed:   u.copyTo,
	})
	if err != nil {
		return err
	}
	outputs, err := outputsOf(reply, 1)
	if err != nil {
		return err
	}
	if err = u.verify(outputs[0].Stdout); err != nil {
		l.Close(errLetGo) // the shell has ended
	}
	if _, failed := reply.Note("unwritten"); failed {
		return writeFailure(outputs[0].Stderr)
	}
	return err
}

func (u Upload) verify(printed string) error {
	if !strings.HasPrefix(printed, u.SHA256) {
		return fmt.Errorf("the upload should have SHA-256 %s, but the host says %q; did the source change on the way?", u.SHA256, strings.Trim(printed, " \n*-"))
	}
	return nil
}

// A sourceError is a failure to read the contents, which no new link would mend.
type sourceError struct{ error }

func (e *sourceError) Unwrap() error { return e.error }

// A source yields exactly an upload's Size, or a sourceError.
type source struct {
	io.ReadCloser
	left int64
}

func (u Upload) open() (*source, error) {
	contents, err := u.Open()
	if err != nil {
		return nil, &sourceError{err}
	}
	return &source{contents, u.Size}, nil
}

func (s *source) Read(buffer []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.ReadCloser.Read(buffer[:min(int64(len(buffer)), s.left)])
	switch s.left -= int64(n); {
	case err == nil || s.left == 0:
		return n, nil
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the source of the upload ends %d bytes early; did it change?", s.left)
	}
	return n, &sourceError{err}
}

func (u Upload) copyTo(w io.Writer) error {
	contents, err := u.open()
	if err != nil {
		return err
	}
	defer contents.Close()
	_, err = io.Copy(w, contents)
	return err
}
