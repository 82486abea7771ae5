package wire

import (
	"bytes"
	"io"
)

// No frame is longer: a write of this size to a pipe is atomic.
const maxFrame = 4096

// scan splits a stream into frames and the data between them. A frame is the
// mark, some text and a newline, and may stand anywhere, even in mid-line.
// The slices are only valid during the call.
func scan(r io.Reader, mark []byte, data, frame func([]byte)) error {
	buffer := make([]byte, 4*maxFrame)
	held := 0
	for {
		n, err := r.Read(buffer[held:])
		held = copy(buffer, split(buffer[:held+n], mark, data, frame))
		if err != nil {
			data(buffer[:held])
			return err
		}
	}
}

// split returns the end of text that may be the start of a frame.
func split(text, mark []byte, data, frame func([]byte)) []byte {
	for {
		at := bytes.Index(text, mark)
		if at < 0 {
			at = startOfPartial(text, mark)
			data(text[:at])
			return text[at:]
		}
		data(text[:at])
		text = text[at:]
		switch end := bytes.IndexByte(text[:min(len(text), maxFrame)], '\n'); {
		case end >= 0:
			frame(text[len(mark):end])
			text = text[end+1:]
		case len(text) < maxFrame:
			return text
		default:
			data(text[:len(mark)])
			text = text[len(mark):]
		}
	}
}

func startOfPartial(text, mark []byte) int {
	for at := max(0, len(text)-len(mark)+1); at < len(text); at++ {
		if bytes.HasPrefix(mark, text[at:]) {
			return at
		}
	}
	return len(text)
}
