package saltjinja

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func hashFilters() table {
	filters := table{
		"uuid":          stringFilter(nameUUID),
		"base64_encode": stringFilter(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"base64_decode": jinja.Define("instr", decodeBase64),
		"hmac_compute":  jinja.Define("string, shared_secret", func(a jinja.Args) value.Value { return hex.EncodeToString(signature(a)) }),
		"hmac": jinja.Define("string, shared_secret, challenge_hmac", func(a jinja.Args) value.Value {
			return hmac.Equal(base64.StdEncoding.AppendEncode(nil, signature(a)), []byte(a.Text("challenge_hmac")))
		}),
	}
	for _, name := range []string{"md5", "sha1", "sha256", "sha512"} {
		filters[name] = stringFilter(func(s string) string { return hex.EncodeToString(digest(hashes[name](), s)) })
	}
	return filters
}

func digest(h hash.Hash, text string) []byte {
	_, _ = io.WriteString(h, text) // a hash takes anything
	return h.Sum(nil)
}

func signature(a jinja.Args) []byte {
	a.Spend(50)
	return digest(hmac.New(sha256.New, []byte(a.Text("shared_secret"))), a.Text("string"))
}

// nameUUID is a UUID of version 5 in Salt's own namespace.
func nameUUID(name string) string {
	const namespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"
	id := digest(sha1.New(), namespace+name)
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func decodeBase64(a jinja.Args) value.Value {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Text("instr")), ""))
	if err != nil {
		a.Fail("%v", err)
	}
	return string(decoded)
}
