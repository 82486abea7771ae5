package login

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

// A knownHostsFile is an index of one file. Plain names are looked up by name.
// A hashed name can only be tested, so those are looked up by the key that the
// host shows, and all of them are tested only if that fails.
type knownHostsFile struct {
	path string
	err  error

	patterns    []*knownKey
	hashed      []*knownKey
	hashedByKey map[string]*keyBucket
	authorities []*knownKey
	revoked     []*knownKey

	mu     sync.RWMutex
	byName map[string][]*knownKey
}

// A knownKey is one line. The key stays in base64 until a message needs it.
type knownKey struct {
	names        []string
	salt, hash   []byte
	keyType, key string
	file         string
	line         int
}

// A keyBucket holds the hashed names of one key: many, if machines are clones.
type keyBucket struct {
	entries []*knownKey
	lastHit atomic.Int64
}

func encodeKey(key ssh.PublicKey) string { return base64.StdEncoding.EncodeToString(key.Marshal()) }

func readKnownHosts(path string) *knownHostsFile {
	f := &knownHostsFile{path: path, byName: map[string][]*knownKey{}, hashedByKey: map[string]*keyBucket{}}
	text, err := sshconfig.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.err = err
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		f.addLine(strings.Fields(line), number)
	}
	return f
}

// addLine passes over a malformed line, as ssh does.
func (f *knownHostsFile) addLine(fields []string, number int) {
	var marker string
	if len(fields) > 0 && fields[0][0] == '@' {
		marker, fields = fields[0], fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' {
		return
	}
	k := &knownKey{keyType: fields[1], key: fields[2], file: f.path, line: number}
	if hashed, ok := strings.CutPrefix(fields[0], "|1|"); ok {
		salt, hash, _ := strings.Cut(hashed, "|")
		k.salt, _ = base64.StdEncoding.DecodeString(salt)
		k.hash, _ = base64.StdEncoding.DecodeString(hash)
	} else {
		k.names = strings.Split(strings.ToLower(fields[0]), ",")
	}
	switch {
	case marker == "@cert-authority":
		f.authorities = append(f.authorities, k)
	case marker == "@revoked":
		f.revoked = append(f.revoked, k)
	case marker != "":
	case k.names == nil:
		if f.hashedByKey[k.key] == nil {
			f.hashedByKey[k.key] = new(keyBucket)
		}
		f.hashed, f.hashedByKey[k.key].entries = append(f.hashed, k), append(f.hashedByKey[k.key].entries, k)
	case sshconfig.IsPattern(fields[0]):
		f.patterns = append(f.patterns, k)
	default:
		for _, name := range k.names {
			f.byName[name] = append(f.byName[name], k)
		}
	}
}

func (k *knownKey) covers(name string) bool {
	if k.names != nil {
		return sshconfig.MatchList(k.names, name)
	}
	if len(k.salt) != sha1.Size {
		return false
	}
	// HMAC-SHA1 spelled out: hmac.New allocates, and this runs for every hashed line.
	var block [sha1.BlockSize + 256]byte
	pad := func(with byte) []byte {
		for i := range sha1.BlockSize {
			block[i] = with
		}
		for i, b := range k.salt {
			block[i] ^= b
		}
		return block[:sha1.BlockSize]
	}
	inner := sha1.Sum(append(pad(0x36), name...))
	outer := sha1.Sum(append(pad(0x5c), inner[:]...))
	return hmac.Equal(outer[:], k.hash)
}

func covering(entries []*knownKey, name string) (found []*knownKey) {
	for _, k := range entries {
		if k.covers(name) {
			found = append(found, k)
		}
	}
	return found
}

// keysOf returns the keys recorded for a name, with or without testing the hashed lines.
func (f *knownHostsFile) keysOf(name string, withHashed bool) []*knownKey {
	f.mu.RLock()
	found := slices.Clone(f.byName[name])
	f.mu.RUnlock()
	if withHashed {
		found = append(found, covering(f.hashed, name)...)
	}
	return append(found, covering(f.patterns, name)...)
}

func (f *knownHostsFile) lists(name, key string) bool {
	if slices.ContainsFunc(f.keysOf(name, false), func(k *knownKey) bool { return k.key == key }) {
		return true
	}
	bucket := f.hashedByKey[key]
	if bucket == nil {
		return false
	}
	// Outward from the last hit, as hosts tend to come in the order that they were recorded in.
	count, start := len(bucket.entries), int(bucket.lastHit.Load())
	for step := range count {
		i := (start + count + (step+1)/2*(step%2*2-1)) % count
		if bucket.entries[i].covers(name) {
			bucket.lastHit.Store(int64(i))
			return true
		}
	}
	return false
}

// record adds a key, unless another login has just recorded a different one,
// which it then returns. The key holds for this process even if the write fails.
func (f *knownHostsFile) record(name string, key ssh.PublicKey, hash bool) (conflict []*knownKey, err error) {
	k := &knownKey{keyType: key.Type(), key: encodeKey(key), file: f.path}
	f.mu.Lock()
	defer f.mu.Unlock()
	if earlier := f.byName[name]; len(earlier) > 0 {
		if earlier[0].key == k.key {
			return nil, nil
		}
		return earlier, nil
	}
	f.byName[name] = []*knownKey{k}
	if hash {
		name = knownhosts.HashHostname(name)
	}
	return nil, appendLine(f.path, fmt.Sprintf("%s %s %s\n", name, k.keyType, k.key))
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	var last [1]byte
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		if _, err := file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
			line = "\n" + line
		}
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

func (k *knownKey) String() string {
	fingerprint := "(malformed)"
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(k.keyType + " " + k.key)); err == nil {
		fingerprint = describeKey(key)
	}
	if k.line == 0 {
		return k.file + " has " + fingerprint
	}
	return fmt.Sprintf("%s:%d has %s", k.file, k.line, fingerprint)
}

func describeKey(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

// revocations is the file of RevokedHostKeys.
type revocations struct {
	keys map[string]bool
	err  error
}

func readRevocations(path string) revocations {
	data, err := os.ReadFile(path)
	if strings.HasPrefix(string(data), "SSHKRL") {
		err = fmt.Errorf("%s is a binary revocation list, and plan reads only lists of public keys", path)
	}
	r := revocations{keys: map[string]bool{}, err: err}
	for err == nil {
		var key ssh.PublicKey
		if key, _, _, data, err = ssh.ParseAuthorizedKey(data); err == nil {
			r.keys[encodeKey(key)] = true
		}
	}
	return r
}
