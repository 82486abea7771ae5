package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

const testMark = "\x1eTOKEN "

// chopped yields its text a few bytes at a time.
type chopped struct {
	text []byte
	size int
}

func (c *chopped) Read(buffer []byte) (int, error) {
	if len(c.text) == 0 {
		return 0, io.EOF
	}
	n := copy(buffer, c.text[:min(len(c.text), c.size)])
	c.text = c.text[n:]
	return n, nil
}

func TestFramesAreFoundWhereverReadsEnd(t *testing.T) {
	almostMark := rapid.SampledFrom([]string{"\x1e", "\x1eTOK", "\x1eTOKEN", "\n", "x", "\x00", strings.Repeat("y", 5000)})
	rapid.Check(t, func(t *rapid.T) {
		var stream, wantData string
		wantFrames := rapid.SliceOf(rapid.StringMatching(`[ -~]{0,20}`)).Draw(t, "frames")
		for _, frame := range wantFrames {
			data := strings.Join(rapid.SliceOfN(almostMark, 0, 4).Draw(t, "data"), "")
			stream += testMark + frame + "\n" + data
			wantData += data
		}
		var data []byte
		var frames []string
		err := scan(&chopped{[]byte(stream), rapid.IntRange(1, 9000).Draw(t, "size")}, []byte(testMark),
			func(text []byte) { data = append(data, text...) },
			func(text []byte) { frames = append(frames, string(text)) })
		if !errors.Is(err, io.EOF) || string(data) != wantData || !slices.Equal(frames, wantFrames) {
			t.Fatalf("got data %q, frames %q, %v", data, frames, err)
		}
	})
}

func TestAJobKeepsItsStderrWhicheverStreamIsReadFirst(t *testing.T) {
	framed := strings.NewReplacer("<", testMark+"1 ", ">", "\n").Replace
	streams := []string{framed("<out><joberr>job<status 3><out><status 0>"), framed("<err>probe<close>")}
	for range streams {
		s := newShell(nil, Launch{})
		s.Token = "TOKEN"
		reply := s.Expect(100)
		s.read(strings.NewReader(streams[0] + streams[1]))
		if got := reply.Results(); len(got) != 2 || got[0].Stderr.String() != "job" || got[1].Stderr.String() != "probe" {
			t.Errorf("%q gave %v", streams, got)
		}
		slices.Reverse(streams)
	}
}

// Whatever a host prints, no byte is lost or invented, and no frame breaks the reader.
func FuzzScan(f *testing.F) {
	f.Add([]byte("noise"+testMark+"1 out\ntext"+testMark+"1 status 0\n"+testMark+"1 end\n"+testMark+"1 end\n"), uint8(3))
	f.Add([]byte(testMark+strings.Repeat("x", 5*maxFrame)), uint8(200))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		var again []byte
		_ = scan(&chopped{stream, int(size) + 1}, []byte(testMark),
			func(text []byte) { again = append(again, text...) },
			func(text []byte) { again = append(again, testMark+string(text)+"\n"...) })
		if !bytes.Equal(again, stream) {
			t.Fatalf("got %q", again)
		}
		s := newShell(nil, Launch{})
		s.Token = "TOKEN"
		reply := s.Expect(2)
		s.read(bytes.NewReader(stream))
		for _, result := range reply.Results() {
			if len(result.Stdout.String()) > 2 {
				t.Fatalf("kept %q", result.Stdout)
			}
		}
	})
}
