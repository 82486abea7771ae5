package saltyaml

import "strings"

// lineBeyondMaxValues returns the line on which a document passes MaxValues, or 0. The library
// builds its whole tree before anything can be counted, so this estimates from the punctuation.
func lineBeyondMaxValues(text string) int {
	if len(text) <= MaxValues {
		return 0
	}
	c, number := counter{blockIndent: -1}, 0
	for line := range strings.Lines(text) {
		number++
		if c.line(line); c.values > MaxValues {
			return number
		}
	}
	return 0
}

// A counter counts keys and values, and passes over the punctuation in text and comments.
type counter struct {
	values int
	// flowDepth is the number of open [ and {.
	flowDepth int
	quote     byte
	// inWord is set from the first character of an unquoted scalar.
	inWord bool
	// blockIndent is that of the line which began a | or > scalar, or -1 outside one.
	blockIndent int
}

func (c *counter) line(line string) {
	content := strings.TrimLeft(line, " ")
	indent := len(line) - len(content)
	if c.blockIndent >= 0 && (indent > c.blockIndent || strings.TrimSpace(content) == "") {
		return
	}
	c.blockIndent, c.inWord = -1, false
	for i := indent; i < len(line); i++ {
		switch char := line[i]; {
		case c.quote == '"' && char == '\\':
			i++
		case c.quote != 0:
			if char == c.quote {
				c.quote = 0
			}
		case isBlank(line, i):
		case char == '#' && isBlank(line, i-1):
			return
		case !c.inWord && (char == '|' || char == '>'):
			c.blockIndent = indent
			return
		case !c.inWord && (char == '&' || char == '!'):
			for !isBlank(line, i+1) && line[i+1] != ',' {
				i++
			}
		default:
			c.character(char, isBlank(line, i+1))
		}
	}
}

func (c *counter) character(char byte, beforeBlank bool) {
	inFlow, wasInWord := c.flowDepth > 0, c.inWord
	c.inWord = false
	switch {
	case !wasInWord && (char == '"' || char == '\''):
		c.quote = char
	case !wasInWord && (char == '[' || char == '{'):
		c.flowDepth++
		c.values++
	case inFlow && (char == ']' || char == '}'):
		c.flowDepth--
	case inFlow && (char == ',' || (char == ':' && (beforeBlank || !wasInWord))):
		c.values++
	case beforeBlank && (char == ':' || (!wasInWord && char == '?')):
		c.values += 2
	case beforeBlank && !wasInWord && char == '-':
		c.values++
	default:
		c.inWord = true
	}
}

// isBlank also holds beyond the ends of the line.
func isBlank(line string, i int) bool {
	return i < 0 || i >= len(line) || line[i] == ' ' || line[i] == '\t' || line[i] == '\n' || line[i] == '\r'
}
