// Package hashutil hashes and encodes text.
package hashutil

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the hashutil functions.
func Register(r *modules.Registry) {
	r.SetTraits("hashutil", modules.Traits{Encodes: true})
	for _, algorithm := range []string{"md5", "sha256", "sha512"} {
		add(r, algorithm+"_digest", "Return the "+algorithm+" checksum of text.", func(a textArgs) (value.Value, error) { return lookup.Digest(algorithm, a.Text) })
	}
	add(r, "digest", "Return a checksum of text.", func(a digestArgs) (value.Value, error) { return lookup.Digest(a.Algorithm, a.Text) })
	add(r, "base64_b64encode", "Encode text as base64.", func(a textArgs) (value.Value, error) { return base64.StdEncoding.EncodeToString([]byte(a.Text)), nil })
	add(r, "base64_encodestring", "Encode text as base64, in lines.", func(a textArgs) (value.Value, error) { return encodeLines(a.Text), nil })
	add(r, "base64_b64decode", "Decode base64.", decode)
	add(r, "base64_decodestring", "Decode base64.", decode)
	add(r, "hmac_compute", "Return the HMAC-SHA256 of text, in hex.", func(a hmacArgs) (value.Value, error) { return hex.EncodeToString(a.sum()), nil })
	add(r, "hmac_signature", "Tell whether a base64 HMAC-SHA256 is that of the text.", func(a challengeArgs) (value.Value, error) {
		return hmac.Equal([]byte(base64.StdEncoding.EncodeToString(a.sum())), []byte(a.Challenge)), nil
	})
	lookup.Add(r, modules.Function[digestFileArgs]{Name: "hashutil.digest_file", Help: "Return the checksum of a file of the host."}, digestFile)
	lookup.Add(r, modules.Function[fileArgs]{Name: "hashutil.base64_encodefile", Help: "Encode a file of the host as base64, in lines."},
		func(ctx context.Context, c *modules.Call, a fileArgs) (value.Value, error) {
			text, err := hostfile.ReadText(ctx, c, a.Path)
			return encodeLines(text), err
		})
}

type (
	textArgs struct {
		Text string `salt:"instr,required" help:"The text."`
	}
	digestArgs struct {
		textArgs
		Algorithm string `salt:"checksum" default:"md5" help:"md5, sha1, sha224, sha256, sha384 or sha512."`
	}
	hmacArgs struct {
		Text   string `salt:"string,required" help:"The text."`
		Secret string `salt:"shared_secret,required,secret" help:"The key."`
	}
	challengeArgs struct {
		hmacArgs
		Challenge string `salt:"challenge_hmac,required" help:"The signature to check."`
	}
	digestFileArgs struct {
		Path      string `salt:"infile,required" help:"The file."`
		Algorithm string `salt:"checksum" default:"md5" help:"md5, sha1, sha224, sha256, sha384 or sha512."`
	}
	fileArgs struct {
		Path string `salt:"fname,required" help:"The file."`
	}
)

func add[A any](r *modules.Registry, name, help string, answer func(A) (value.Value, error)) {
	lookup.AddPure(r, modules.Function[A]{Name: "hashutil." + name, Help: help}, answer)
}

func (a hmacArgs) sum() []byte {
	mac := hmac.New(sha256.New, []byte(a.Secret))
	mac.Write([]byte(a.Text))
	return mac.Sum(nil)
}

func digestFile(ctx context.Context, c *modules.Call, a digestFileArgs) (value.Value, error) {
	if _, err := lookup.Digest(a.Algorithm, ""); err != nil {
		return nil, err
	}
	file, err := hostfile.Lookup(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	if !file.IsFile() {
		return nil, fmt.Errorf("File path '%s' not found.", a.Path)
	}
	sum, err := hostfile.SumOf(ctx, c, file.Entry, a.Algorithm)
	return sum.Hex, err
}

func encodeLines(text string) string {
	const bytesPerLine = 57
	var out strings.Builder
	for line := range slices.Chunk([]byte(text), bytesPerLine) {
		out.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return out.String()
}

func decode(a textArgs) (value.Value, error) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Text), ""))
	if err != nil {
		return nil, fmt.Errorf("the text is not base64: %w", err)
	}
	return string(data), nil
}
