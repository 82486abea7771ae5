package sshauth

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const systemKnownHosts = "/etc/ssh/ssh_known_hosts"

// hostKey is a line of a known_hosts file.
type hostKey struct{ hosts, enc, key string }

// parseHostKey passes over comments, and lines with a marker such as @revoked.
func parseHostKey(line string) (hostKey, bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 || strings.ContainsAny(fields[0][:1], "#@") {
		return hostKey{}, false
	}
	_, err := base64.StdEncoding.DecodeString(fields[2])
	return hostKey{fields[0], fields[1], fields[2]}, err == nil
}

// hashHost spells a name as HashKnownHosts does.
func hashHost(salt []byte, host string) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(host))
	return "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// isFor reports whether the line names a host. A pattern that matches it is for other hosts too, so it does not count.
func (k hostKey) isFor(host string) bool {
	if hashed, isHashed := strings.CutPrefix(k.hosts, "|1|"); isHashed {
		encoded, _, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encoded)
		return err == nil && hashHost(salt, host) == k.hosts
	}
	return strings.EqualFold(k.hosts, host) || slices.Contains(strings.Split(strings.ToLower(k.hosts), ","), host)
}

type hashTypeArgs struct {
	HashType string `salt:"fingerprint_hash_type" default:"sha256" help:"The hash of fingerprints: md5, sha1, sha256 or sha512."`
}

func (a hashTypeArgs) digest(k hostKey) []byte {
	raw, _ := base64.StdEncoding.DecodeString(k.key) // checked when it was read
	sum, _ := hex.DecodeString(hostfile.SumData(strings.ToLower(a.HashType), raw).Hex)
	return sum
}

func (a hashTypeArgs) fingerprint(k hostKey) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", a.digest(k)), " ", ":")
}

func (a hashTypeArgs) check() error {
	if hostfile.Algorithms[strings.ToLower(a.HashType)] == nil {
		return fmt.Errorf("The fingerprint_hash_type %s is not supported", a.HashType)
	}
	return nil
}

// describe returns keys as Salt's functions do: None if there are none.
func (a hashTypeArgs) describe(keys []hostKey) modules.Value {
	if len(keys) == 0 {
		return nil
	}
	list := value.NewList()
	for _, k := range keys {
		list.Append(modules.MapOf("hostname", k.hosts, "key", k.key, "enc", k.enc, "fingerprint", a.fingerprint(k)))
	}
	return list
}

// knownHost says where to look for which host.
type knownHost struct {
	user, name, config string
	port               int
}

// pattern is the host's name in the file.
func (h knownHost) pattern() string {
	if h.port == 0 || h.port == 22 {
		return strings.ToLower(h.name)
	}
	return fmt.Sprintf("[%s]:%d", strings.ToLower(h.name), h.port)
}

func (h knownHost) check() error {
	if h.user == "" && h.config != "" && !path.IsAbs(h.config) {
		return errors.New(`Without a "user", "config" must be an absolute path`)
	}
	return cmp.Or(hostcmd.Word("the host", h.name), decide.OneLine("the host", h.name, "#@|"))
}

// knownHostsFile is a user's file, or the system's.
type knownHostsFile struct {
	keyFile
	host   string
	stored []hostKey // for that host
}

func (h knownHost) open(ctx context.Context, c *modules.Call) (f knownHostsFile, err error) {
	if f.host = h.pattern(); h.user == "" {
		f.path = cmp.Or(h.config, systemKnownHosts)
		f.File, err = hostfile.Read(ctx, c, f.path)
	} else {
		f.keyFile, err = configArgs{cmp.Or(h.config, ".ssh/known_hosts")}.open(ctx, c, h.user)
	}
	for line := range strings.Lines(f.Text) {
		if k, isKey := parseHostKey(line); isKey && k.isFor(f.host) {
			f.stored = append(f.stored, k)
		}
	}
	return f, err
}

// replace removes the host's keys of a type, or all for "", and adds others.
func (f knownHostsFile) replace(ctx context.Context, c *modules.Call, enc string, keys []hostKey) error {
	var text strings.Builder
	for line := range strings.Lines(f.Text) {
		if k, isKey := parseHostKey(line); !isKey || !slices.Contains(f.stored, k) || (enc != "" && k.enc != enc) {
			text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for _, k := range keys {
		text.WriteString(k.hosts + " " + k.enc + " " + k.key + "\n")
	}
	if f.userName != "" {
		return f.save(ctx, c, text.String())
	}
	change := hostfile.Change{Path: f.path, Data: []byte(text.String()), MakeDirs: true, DirMode: "0755"}
	if !f.Exists() {
		change.Mode = "0644"
	}
	_, err := hostfile.Replace(ctx, c, f.Info, change)
	return err
}

// hashed returns keys with their names hashed. The salt is not random, so that a resumed job writes the same file.
func hashed(c *modules.Call, keys []hostKey) []hostKey {
	var all []hostKey
	for _, k := range keys {
		for host := range strings.SplitSeq(k.hosts, ",") {
			salt := sha1.Sum([]byte(strings.Join([]string{c.Host.ID(), host, k.key}, " ")))
			all = append(all, hostKey{hashHost(salt[:], host), k.enc, k.key})
		}
	}
	return all
}
