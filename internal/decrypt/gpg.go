package decrypt

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

const pgpBegin = "-----BEGIN PGP MESSAGE-----"

// pgpBlock also takes a block that has lost its end, so that gpg refuses it.
var pgpBlock = regexp.MustCompile(`(?s)` + pgpBegin + `.*?(?:-----END PGP MESSAGE-----|\z)`)

// block decrypts one PGP message. As in Salt, `\n` may stand for its line breaks, and a signature is not checked.
func (d *Decrypter) block(ctx context.Context, armored string, at value.Origin) (string, error) {
	var message strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(armored, `\n`, "\n")) {
		message.WriteString(strings.TrimSpace(line) + "\n")
	}
	text, err := d.blocks.get(ctx, message.String(), func() (string, error) {
		// Without signatures to verify, gpg has no reason to ask a key server.
		words := []string{"gpg", "--batch", "--no-tty", "--quiet", "--skip-verify", "--output", "-", "--decrypt"}
		return d.run(ctx, program{words: words, stdin: message.String(), timeout: decryptTimeout})
	})
	if err != nil {
		return "", fmt.Errorf("%s: gpg could not decrypt it: %w", at, err)
	}
	return text, nil
}

// GPGValues is the renderer gpg behind yaml or json: it decrypts the PGP messages in the texts of a file's data.
func (d *Decrypter) GPGValues(ctx context.Context, data value.Value, file string) (p Plain, err error) {
	p.Data = replaceTexts(data, value.Origin{}, func(text string, at value.Origin) value.Value {
		if !strings.Contains(text, pgpBegin) {
			return text
		}
		if at.File == "" {
			at.File = file
		}
		// Salt strips all line breaks from the end, also those that were encrypted.
		return strings.TrimRight(pgpBlock.ReplaceAllStringFunc(text, func(armored string) string {
			if err != nil {
				return ""
			}
			plain, failure := d.block(ctx, armored, at)
			if failure == nil {
				p.Secrets = append(p.Secrets, strings.TrimRight(plain, "\n"))
			} else if gapsOf(ctx).excuse(file, failure, false) {
				return StandIn
			}
			err = failure
			return plain
		}), "\n")
	})
	return p, err
}

// GPGText is the renderer gpg before yaml or json: it decrypts the PGP messages in a file's text, and gives that to parse.
func (d *Decrypter) GPGText(ctx context.Context, text, file string, parse func(string) (value.Value, error)) (p Plain, err error) {
	var whole strings.Builder
	var messages []string
	decrypted := map[int]int{} // by line of whole, the number of the message that it came out of
	line, fileLine, done := 1, 1, 0
	for _, span := range pgpBlock.FindAllStringIndex(text, -1) {
		before, armored := text[done:span[0]], text[span[0]:span[1]]
		line, fileLine = line+strings.Count(before, "\n"), fileLine+strings.Count(before, "\n")
		plain, err := d.block(ctx, armored, value.Origin{File: file, Line: fileLine})
		if err != nil {
			if gapsOf(ctx).excuse(file, err, true) {
				return Plain{}, nil
			}
			return Plain{}, err
		}
		// A message may be a piece of the document, whose keys are no secret, or of one value.
		piece, _, _ := parseDocument(plain, file)
		if _, isMap := piece.(*value.Map); !isMap || !strings.HasSuffix(before, "\n") {
			p.Secrets = append(p.Secrets, strings.TrimRight(plain, "\n"))
		}
		messages = append(messages, plain)
		decrypted[line] = len(messages)
		for range strings.Count(plain, "\n") {
			line++
			decrypted[line] = len(messages)
		}
		whole.WriteString(before + plain)
		fileLine, done = fileLine+strings.Count(armored, "\n"), span[1]
	}
	if done == 0 {
		p.Data, err = parse(text)
		return p, err
	}
	if p.Data, err = parse(whole.String() + text[done:]); err != nil {
		return Plain{}, unreadable(file+": the decrypted text", err)
	}
	hasValues := map[int]bool{}
	eachLeaf(p.Data, func(l leaf) {
		if l.at.Line == 0 || decrypted[l.at.Line] > 0 { // JSON's values have no lines
			p.addSecret(l.value, l.at)
			hasValues[decrypted[l.at.Line]] = true
		}
	})
	for i, plain := range messages {
		if !hasValues[i+1] && !hasValues[0] { // it only looked like a map, and is inside a block of text
			p.Secrets = append(p.Secrets, strings.TrimRight(plain, "\n"))
		}
	}
	return p, nil
}
