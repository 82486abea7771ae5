package secret

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
)

// Derive makes a secret of what a filter, a serializer or a function has made of one.
// If the inputs hold a secret that the output does not show as it is, the
// output's words that the rest of the inputs do not account for become secrets.
// Booleans and numbers under mask.MinLength digits, such as a length, never do.
func (s *Scope) Derive(output value.Value, inputs ...value.Value) { s.derive(output, inputs, 1) }

// DeriveAnswer is Derive for what a host answered. A short secret inside a longer
// argument is taken for chance, as the 22 or the true of a command mostly is.
func (s *Scope) DeriveAnswer(output value.Value, inputs ...value.Value) {
	s.derive(output, inputs, mask.MinLength)
}

func (s *Scope) derive(output value.Value, inputs []value.Value, minLength int) {
	if !s.HasSecrets() {
		return
	}
	var made []string
	walk(output, func(leaf value.Value, _ bool) {
		if text, isText := leaf.(string); isText || (isNumber(leaf) && len(value.Str(leaf)) >= mask.MinLength) {
			if !isText {
				text = value.Str(leaf)
			}
			made = append(made, text)
		}
	})
	if len(made) == 0 {
		return
	}
	d := derivation{masker: s.secrets.masker()}
	if !d.read(value.NewList(inputs...), minLength) {
		return
	}
	if made = d.newAmong(made); d.shownIn(made) {
		return
	}
	d.sortWords()
	var found []Text
	for _, text := range made {
		for _, piece := range d.secretPieces(text) {
			found = append(found, Text{Text: piece, Secret: true, Word: true})
		}
	}
	s.Hide(found...)
}

func isNumber(leaf value.Value) bool {
	switch leaf.(type) {
	case nil, bool, string:
		return false
	}
	return true
}

// derivation is what is known of one call's inputs.
type derivation struct {
	masker *mask.Masker
	given  []string
	// secrets counts each secret's occurrences in what was given.
	secrets map[string]int
	// public holds, in lower case, the words that were given outside of secrets, and are in none.
	public map[string]bool
	// wordless is set if a secret has only signs, which no word of the output would betray.
	wordless bool
}

// read reports whether the inputs hold a secret.
func (d *derivation) read(inputs value.Value, minLength int) bool {
	walk(inputs, func(leaf value.Value, _ bool) {
		text, isText := leaf.(string)
		if !isText && !isNumber(leaf) {
			return
		} else if !isText {
			text = value.Str(leaf)
		}
		d.given = append(d.given, text)
		for _, at := range d.masker.Find(text) {
			if at.To-at.From < min(minLength, len(text)) {
				continue
			}
			if d.secrets == nil {
				d.secrets = map[string]int{}
			}
			d.secrets[text[at.From:at.To]]++
		}
	})
	return d.secrets != nil
}

// newAmong leaves out the texts that were only picked from the inputs.
func (d *derivation) newAmong(made []string) []string {
	isNew := make(map[string]bool, len(made))
	for _, text := range made {
		isNew[text] = true
	}
	for _, text := range d.given {
		delete(isNew, text)
	}
	return slices.DeleteFunc(made, func(text string) bool { return !isNew[text] })
}

// shownIn reports whether the texts hold each secret as often as the inputs did, and forgets those that they do.
func (d *derivation) shownIn(made []string) bool {
	for _, text := range made {
		for _, at := range d.masker.Find(text) {
			if secret := text[at.From:at.To]; d.secrets[secret] > 1 {
				d.secrets[secret]--
			} else {
				delete(d.secrets, secret)
			}
		}
	}
	return len(made) == 0 || len(d.secrets) == 0
}

func (d *derivation) sortWords() {
	d.public = map[string]bool{"true": true, "false": true, "null": true, "none": true} // serializers write these
	for _, text := range d.given {
		text = d.masker.Apply(text)
		for _, at := range wordsOf(text) {
			d.public[strings.ToLower(text[at.From:at.To])] = true
		}
	}
	for secret := range d.secrets {
		words := wordsOf(secret)
		d.wordless = d.wordless || len(words) == 0
		for _, at := range words {
			delete(d.public, strings.ToLower(secret[at.From:at.To]))
		}
	}
}

// secretPieces returns the parts of a text that may have been made of a secret.
func (d *derivation) secretPieces(text string) (pieces []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if d.wordless {
			pieces = append(pieces, signsOf(line)...)
		}
		words, hidden := wordsOf(line), d.masker.Find(line)
		isPublic := func(at mask.Span) bool { return d.public[strings.ToLower(line[at.From:at.To])] }
		for first := 0; first < len(words); first++ {
			end, exposed := first, false
			for ; end < len(words) && !isPublic(words[end]); end++ {
				for len(hidden) > 0 && hidden[0].To < words[end].To {
					hidden = hidden[1:]
				}
				exposed = exposed || len(hidden) == 0 || hidden[0].From > words[end].From
			}
			if exposed {
				pieces = append(pieces, around(line, words, first, end)...)
			}
			first = end
		}
	}
	return pieces
}

// around returns words[first:end] of a line: as they are, since a parser may take quotes off, and with the signs that touch them.
func around(line string, words []mask.Span, first, end int) []string {
	from, to := words[first].From, words[end-1].To
	bare := line[from:to]
	if first == 0 && end == len(words) {
		return []string{bare, line}
	}
	before, after := line[:from], line[to:]
	if first > 0 {
		before = line[words[first-1].To:from]
	}
	if end < len(words) {
		after = line[to:words[end].From]
	}
	before = before[strings.LastIndexAny(before, " \t")+1:]
	after = after[:strings.IndexAny(after+" ", " \t")]
	return []string{bare, before + bare + after}
}

// signsOf returns the runs of a line that have no word, and are too long for a serializer's own punctuation.
func signsOf(line string) []string {
	runs := strings.FieldsFunc(line, isWordRune)
	for i := range runs {
		runs[i] = strings.TrimSpace(runs[i])
	}
	return slices.DeleteFunc(runs, func(run string) bool { return len(run) < mask.MinLength })
}

func wordsOf(text string) (words []mask.Span) {
	inWord := false
	for at, r := range text {
		if is := isWordRune(r); is && !inWord {
			words = append(words, mask.Span{From: at, To: len(text)})
		} else if !is && inWord {
			words[len(words)-1].To = at
		}
		inWord = isWordRune(r)
	}
	return words
}

// isWordRune counts + and / too, so that base64 is one word.
func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_+/", r)
}
