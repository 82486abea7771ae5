// Package random makes random text and numbers. With a seed, they are the ones that Salt gives.
package random

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"

	"github.com/sshplan/sshplan/internal/lang/pyrandom"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the random functions.
func Register(r *modules.Registry) {
	lookup.AddPure(r, modules.Function[textArgs]{Name: "random.get_str", Help: "Return random text, fit for a password."}, getStr)
	lookup.AddPure(r, modules.Function[intArgs]{Name: "random.rand_int", Help: "Return a random whole number."}, randInt)
	lookup.Add(r, modules.Function[seedArgs]{Name: "random.seed", Help: "Return a number that is always the same for a host."},
		func(_ context.Context, c *modules.Call, args seedArgs) (value.Value, error) {
			if args.Seed == nil {
				args.Seed = c.Host.ID()
			}
			return randInt(intArgs{0, args.Range - 1, args.Seed})
		})
	lookup.AddPure(r, modules.Function[hashArgs]{Name: "random.hash", Help: "Return a checksum of text."},
		func(args hashArgs) (value.Value, error) { return lookup.Digest(args.Algorithm, args.Text) })
	lookup.AddPure(r, modules.Function[encodeArgs]{Name: "random.str_encode", Help: "Encode text as base64."},
		func(args encodeArgs) (value.Value, error) {
			if args.Encoder != "base64" {
				return nil, fmt.Errorf("the encoder '%s' is not supported; there is base64", args.Encoder)
			}
			return base64.StdEncoding.EncodeToString([]byte(args.Text)), nil
		})
}

type (
	textArgs struct {
		Length      int    `salt:"length" default:"20" help:"How many characters."`
		Characters  string `salt:"chars" help:"The characters to pick from, in place of the classes below."`
		Lowercase   bool   `salt:"lowercase" default:"true" help:"Use a to z."`
		Uppercase   bool   `salt:"uppercase" default:"true" help:"Use A to Z."`
		Digits      bool   `salt:"digits" default:"true" help:"Use 0 to 9."`
		Punctuation bool   `salt:"punctuation" default:"true" help:"Use punctuation."`
		Whitespace  bool   `salt:"whitespace" help:"Use white space."`
		Printable   bool   `salt:"printable" help:"Use all the classes."`
	}
	intArgs struct {
		Start int         `salt:"start" default:"1" help:"The lowest number."`
		End   int         `salt:"end" default:"10" help:"The highest number."`
		Seed  value.Value `salt:"seed" help:"Text or a whole number that fixes the result."`
	}
	seedArgs struct {
		Range int         `salt:"range" default:"10" help:"The number is at least 0, and less than this."`
		Seed  value.Value `salt:"hash" help:"What fixes the result, in place of the host's ID."`
	}
	hashArgs struct {
		Text      string `salt:"value,required" help:"The text."`
		Algorithm string `salt:"algorithm" default:"sha512" help:"md5, sha1, sha224, sha256, sha384 or sha512."`
	}
	encodeArgs struct {
		Text    string `salt:"value,required" help:"The text."`
		Encoder string `salt:"encoder" default:"base64" help:"Only base64."`
	}
)

func (a textArgs) alphabet() []rune {
	if a.Characters != "" {
		return []rune(a.Characters)
	}
	var all []rune
	add := func(wanted bool, class string) {
		if wanted || a.Printable {
			all = append(all, []rune(class)...)
		}
	}
	add(a.Lowercase, "abcdefghijklmnopqrstuvwxyz")
	add(a.Uppercase, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	add(a.Digits, "0123456789")
	add(a.Punctuation, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
	add(a.Whitespace, " \t\n\r\v\f")
	return all
}

func getStr(args textArgs) (value.Value, error) {
	const longest = 1 << 16
	alphabet := args.alphabet()
	if len(alphabet) == 0 {
		return nil, errors.New("there are no characters to pick from")
	}
	if args.Length < 0 || args.Length > longest {
		return nil, fmt.Errorf("length must be between 0 and %d", longest)
	}
	text := make([]rune, args.Length)
	for i := range text {
		text[i] = alphabet[secureBelow(len(alphabet))]
	}
	return string(text), nil
}

func secureBelow(n int) int {
	picked, _ := rand.Int(rand.Reader, big.NewInt(int64(n))) // The system's source never fails.
	return int(picked.Int64())
}

func randInt(args intArgs) (value.Value, error) {
	count := args.End - args.Start + 1
	if args.End < args.Start || count <= 0 {
		return nil, fmt.Errorf("cannot pick a number from %d to %d", args.Start, args.End)
	}
	if args.Seed == nil {
		return args.Start + secureBelow(count), nil
	}
	return args.Start + pyrandom.Seeded(args.Seed).Below(count), nil
}
