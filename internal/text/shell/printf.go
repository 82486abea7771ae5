package shell

import "strings"

// Small enough for a shell whose printf is a program.
const printfChunk = 16 << 10

// Printf returns one sh command that prints exactly data, whatever bytes it holds.
func Printf(data []byte) string {
	var text strings.Builder
	text.Grow(len(data) + len(data)/8 + 32)
	text.WriteString("{ printf '")
	for i, b := range data {
		first := i%printfChunk == 0
		if first && i > 0 {
			text.WriteString("' && printf '")
		}
		if needsEscape(b) || (first && b == '-') {
			text.Write([]byte{'\\', '0' + b>>6, '0' + b>>3&7, '0' + b&7})
		} else {
			text.WriteByte(b)
		}
	}
	text.WriteString("'; }")
	return text.String()
}

// Beyond printf's and the quote's own: NUL, and the bytes that shells use inside as marks.
func needsEscape(b byte) bool {
	return b == '\\' || b == '%' || b == '\'' || b <= 1 || b == 0x7f || (0x81 <= b && b <= 0x8b)
}
