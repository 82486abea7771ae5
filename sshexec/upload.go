package sshexec

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/checksum/hashed"
	"github.com/sshplan/sshplan/internal/text/shell"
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

func (u Upload) hasHash() bool {
	if u.SHA256 == "" {
		return u.hashesItself()
	}
	return sha256Form.MatchString(u.SHA256)
}

// Upload puts contents in a new file of mode 0600, and returns its path. The caller
// renames it; otherwise Close removes it. What is sent must match the hash, and
// what is stored the cksum of that: a host's sha256sum is slower than its network.
func (h *Host) Upload(ctx context.Context, u Upload) (path string, err error) {
	u.SHA256 = strings.ToLower(u.SHA256)
	if u.Open == nil || u.Size < 0 || !u.hasHash() {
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
			h.peer.addCleanup(leftover...)
			return err
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.staged = append(h.staged, leftover...)
		return nil
	})
	if err != nil {
		return "", err
	}
	return path, nil
}

// stagedName returns a name that nobody can foresee, and how to remove a file of that name.
func (p *peer) stagedName(dir string) (string, []cleanup) {
	name := p.stagedFamily() + p.pool.instance + "-" + rand.Text()[:12]
	if dir == "" {
		return name, []cleanup{{pattern: name}}
	}
	path := shell.Quote(dir + "/" + name)
	return name, []cleanup{{script: "[ ! -e " + path + " ] || rm -f " + path}, {pattern: name + stagedNoteSuffix}}
}

// A file that is staged outside our own places has a note there, which holds its path.
const stagedNoteSuffix = ".at"

// ownStaged returns sh text that tells plan_drop_staged which files are this process's.
func (p *peer) ownStaged() string {
	return "plan_family=" + p.stagedFamily() + " plan_instance=" + p.pool.instance + "\n"
}

func (p *peer) stagedFamily() string {
	return ".plan-file-" + digest(p.pool.options.Run, p.endpoint.Name) + "-"
}

// create makes the file with what write prints, then runs check. It returns the path and check's output.
func (h *Host) create(ctx context.Context, l *link, dir, name, write, check string) (path, checked string, err error) {
	p := h.peer
	script, before := "plan_each_scratch plan_create "+name, ""
	if dir != "" {
		script = shell.Join("plan_create", name, dir)
		before = shell.Join("plan_each_lasting", "plan_note_staged", name+stagedNoteSuffix, dir+"/"+name) + "\n"
	}
	if p.pool.options.Resumed {
		// Now, and not only at Close: the disk may not hold two copies.
		before += p.ownStaged()
		script += ` && { plan_drop_staged "${plan_path%/*}" || :; }`
	}
	run := p.runScript(Command{Script: script + ` && printf '%s\0' "$plan_path" && ` + check})
	output, err := h.one(ctx, l, request{needs: []*part{uploadPart}, script: before + "plan_write() " + write + "\n" + run + "unset -f plan_write"})
	if err != nil {
		return "", "", err
	}
	if output.Status != 0 {
		return "", "", writeFailure(output.Stderr)
	}
	path, checked, _ = strings.Cut(output.Stdout, "\x00")
	return path, checked, nil
}

func writeFailure(said string) error {
	return fmt.Errorf("cannot write the file on the host (does the folder exist, and has its disk room and free inodes?): %s", strings.TrimSpace(said))
}

func (h *Host) uploadInline(ctx context.Context, l *link, u Upload, name string) (string, error) {
	var data bytes.Buffer
	sum, err := u.sendTo(copyTo(&data))
	if err != nil {
		return "", err
	}
	path, stored, err := h.create(ctx, l, u.Dir, name, shell.Printf(data.Bytes()), `plan_sum "$plan_path"`)
	if err != nil {
		return "", err
	}
	return path, verify(sum, stored)
}

func (h *Host) uploadLarge(ctx context.Context, l *link, u Upload, name string) (string, error) {
	// Writing a little first passes over a scratch place that is full.
	path, _, err := h.create(ctx, l, u.Dir, name, "{ printf '%"+strconv.Itoa(maxInline/2)+"s' ''; }", `true >"$plan_path"`)
	if err != nil {
		return "", err
	}
	// SFTP runs as the login's user, who cannot write the file under sudo. An ssh command would have to log in again.
	if !h.peer.becomes() && l.Client() != nil && !l.noSFTP.Load() {
		sum, err := l.uploadBySFTP(ctx, u, path)
		if err == nil {
			stored, err := h.one(ctx, l, request{script: h.peer.runScript(Command{Script: shell.Join("plan_sum", path)})})
			return path, cmp.Or(err, verify(sum, stored.Stdout+stored.Stderr))
		}
		if errors.As(err, new(*sourceError)) {
			return "", err
		}
		// The shell tells a lost link or a full disk from a broken SFTP.
		l.noSFTP.Store(true)
	}
	return path, h.uploadByShell(ctx, l, u, path)
}

func (h *Host) uploadByShell(ctx context.Context, l *link, u Upload, path string) error {
	var sum hashed.Sums
	stored, err := h.one(ctx, l, request{
		script: shell.Join("plan_receive", path, strconv.FormatInt(u.Size, 10)),
		feed: func(w io.Writer) (err error) {
			sum, err = u.sendTo(copyTo(w))
			return err
		},
	})
	if err != nil {
		return err
	}
	if err = verify(sum, stored.Stdout); err != nil {
		l.Close(errClosedByUs) // the shell has probably ended
	}
	if stored.Status != 0 {
		return writeFailure(stored.Stderr)
	}
	return err
}

func copyTo(w io.Writer) func(io.Reader) error {
	return func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	}
}

// verify compares what plan_sum printed with the cksum of what was sent, or with its hash.
func verify(sent hashed.Sums, stored string) error {
	if stored = strings.TrimSpace(stored); sent.SHA256 != "" && (stored == sent.Cksum || strings.HasPrefix(stored, sent.SHA256)) {
		return nil
	}
	return fmt.Errorf("the upload was damaged on the host: its checksum and size should be %s, but are %q", sent.Cksum, stored)
}
