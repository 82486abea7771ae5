package hostfile

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// SHA256 is the algorithm used unless the user names another.
const SHA256 = "sha256"

// Algorithms holds Salt's hash types by name.
var Algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, SHA256: sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// Sum is a checksum.
type Sum struct {
	Algorithm string // a key of Algorithms
	Hex       string
}

// SumData returns the checksum of data.
func SumData(algorithm string, data []byte) Sum {
	h := Algorithms[algorithm]()
	h.Write(data)
	return Sum{algorithm, hex.EncodeToString(h.Sum(nil))}
}

// SmallSize is the size up to which a file is hashed before its size is known.
const SmallSize = 1 << 20

var (
	smallHashKind = hashKind("file.hash.small", SHA256, fmt.Sprintf("-size -%dc", SmallSize+1))
	hashKinds     = func() map[string]*modules.ProbeKind {
		kinds := map[string]*modules.ProbeKind{}
		for algorithm := range Algorithms {
			kinds[algorithm] = hashKind("file.hash."+algorithm, algorithm, "")
		}
		return kinds
	}()
)

// Hasher returns sh that sets $hasher to a command that prints checksums as sha256sum does.
func Hasher(algorithm string) string {
	return fmt.Sprintf("hasher=%[1]ssum; command -v $hasher >/dev/null || hasher='openssl dgst -r -%[1]s'\n", algorithm)
}

// hashKind hashes the regular files that pass filter, a test of find(1).
func hashKind(name, algorithm, filter string) *modules.ProbeKind {
	script := func(paths []string) string {
		var script strings.Builder
		script.WriteString(Hasher(algorithm) + hashScript.With(shell.Vars{"filter": filter}))
		var plain []string
		for i, path := range paths {
			if isOdd(path) {
				fmt.Fprintf(&script, "odd %d %s\n", i, Word(path))
			} else {
				plain = append(plain, path)
			}
		}
		for words := range Words(plain) {
			script.WriteString("many " + words + "\n")
		}
		return script.String()
	}
	return newKind(name, script, splitHashes)
}

func isOdd(path string) bool { return strings.ContainsAny(path, "\n\r\\") }

func splitHashes(paths []string, merged modules.Output) []modules.Output {
	sums := map[string]string{}
	for line := range strings.SplitSeq(merged.Stdout, "\n") {
		if sum, name, ok := strings.Cut(line, " "); ok && name != "" {
			sums[name[1:]] = sum
		}
	}
	answers := make([]modules.Output, len(paths))
	for i, path := range paths {
		if isOdd(path) {
			answers[i].Stdout = sums[fmt.Sprint(i)]
		} else {
			answers[i].Stdout = sums[Operand(path)]
		}
	}
	return answers
}

// Hash asks for the SHA-256 of a regular file of at most [SmallSize] bytes.
func Hash(path string) modules.Probe { return modules.Probe{Kind: smallHashKind, Subject: path} }

// SumProbe is the probe that [SumOf] asks.
func SumProbe(file Entry, algorithm string) modules.Probe {
	if algorithm == SHA256 && file.Size <= SmallSize {
		return Hash(file.Path)
	}
	return modules.Probe{Kind: hashKinds[algorithm], Subject: file.Path}
}

// SumOf returns the checksum of a regular file.
func SumOf(ctx context.Context, c *modules.Call, file Entry, algorithm string) (Sum, error) {
	out, err := ask(ctx, c, SumProbe(file, algorithm))
	if err != nil || out.Stdout != "" {
		return Sum{algorithm, out.Stdout}, err
	}
	// Asked alone, the host says what is wrong.
	line, err := lookLine(ctx, c, modules.Probe{Name: "file.hash.alone", Script: Hasher(algorithm) + regularOnly(file.Path) + "$hasher <" + Word(file.Path)})
	sum, _, _ := strings.Cut(line, " ")
	return Sum{algorithm, sum}, err
}

// regularOnly returns sh that sets $p, and exits unless that is a regular file: reading a pipe or a device could hang.
func regularOnly(path string) string {
	return fmt.Sprintf(`p=%s; [ -f "$p" ] || { printf '%%s: not a regular file\n' "$p" >&2; exit 1; }`+"\n", Word(path))
}

// MayHold reports whether the entry is a file of that size. A negative size is any.
func (e Entry) MayHold(size int64) bool {
	// The files of /proc give their size as 0.
	return e.IsFile() && (size < 0 || e.Size == size || e.Size == 0)
}
