package python

import (
	"regexp"
	"strings"
)

// token is a word, a sign or a string literal of Python source.
type token struct {
	// text is as written, and from where it begins in the source.
	text string
	from int
}

// statement is a logical line: brackets and backslashes join physical ones.
type statement struct {
	indent int
	tokens []token
}

var tokenPattern = regexp.MustCompile(`^(?s:` +
	`[A-Za-z]{0,2}(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')` +
	`|[\pL\pN_]+|\*\*|[=!<>]=|->|.)`)

// statements splits source. It accepts any text: Python itself reports what is wrong with it.
func statements(source string) []statement {
	var all []statement
	var current statement
	depth, lineStart := 0, 0
	end := func() {
		if len(current.tokens) > 0 {
			all = append(all, current)
		}
		current = statement{}
	}
	for at := 0; at < len(source); {
		rest := source[at:]
		switch {
		case rest[0] == '\n':
			if at++; depth == 0 {
				end()
				lineStart = at
			}
		case rest[0] == '#':
			line, _, _ := strings.Cut(rest, "\n")
			at += len(line)
		case strings.HasPrefix(rest, "\\\n"):
			at += len("\\\n")
		case strings.ContainsRune(" \t\r\f", rune(rest[0])):
			at++
		default:
			text := tokenPattern.FindString(rest)
			if len(current.tokens) == 0 {
				current.indent = at - lineStart
			}
			current.tokens = append(current.tokens, token{text, at})
			depth, at = max(0, depth+nesting(text)), at+len(text)
		}
	}
	end()
	return all
}

// nesting is 1 for an opening bracket, and -1 for a closing one.
func nesting(text string) int {
	switch text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// startsWith reports whether the first tokens are those texts. "" stands for any.
func startsWith(tokens []token, texts ...string) bool {
	for i, text := range texts {
		if i >= len(tokens) || (text != "" && tokens[i].text != text) {
			return false
		}
	}
	return true
}

var escapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`, `\'`, `'`, "\\\n", "")

// literal returns the text of a string literal. It knows only the common escapes.
func (t token) literal() (text string, isLiteral bool) {
	at := strings.IndexAny(t.text, `"'`)
	if at < 0 || len(t.text)-at < len(`""`) {
		return "", false
	}
	prefix, quoted, quotes := strings.ToLower(t.text[:at]), t.text[at:], 1
	if len(quoted) >= len(`""""""`) && quoted[0] == quoted[1] {
		quotes = 3
	}
	if text = quoted[quotes : len(quoted)-quotes]; !strings.Contains(prefix, "r") {
		text = escapes.Replace(text)
	}
	return text, !strings.Contains(prefix, "f")
}

// literals returns the texts of all string literals among tokens.
func literals(tokens []token) (texts []string) {
	for _, t := range tokens {
		if text, is := t.literal(); is {
			texts = append(texts, text)
		}
	}
	return texts
}

// splitList parts the tokens that follow an opening bracket at their commas. It also returns those after the closing bracket.
func splitList(tokens []token) (items [][]token, rest []token) {
	depth, start, inLambda := 0, 0, false
	for i, t := range tokens {
		if depth == 0 && (t.text == "lambda" || t.text == ":") {
			inLambda = t.text == "lambda"
		}
		depth += nesting(t.text)
		if depth < 0 || (depth == 0 && t.text == "," && !inLambda) {
			if i > start {
				items = append(items, tokens[start:i])
			}
			start = i + 1
		}
		if depth < 0 {
			return items, tokens[start:]
		}
	}
	return items, nil
}
