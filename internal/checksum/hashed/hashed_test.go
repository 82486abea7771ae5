package hashed

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/checksum/cksum"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

func TestSumsDoNotDependOnHowContentsAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "piece"), rapid.SampledFrom([]int{1, 1 << 10, 1 << 13, 50_001}).Draw(t, "times"))
		sums, err := Of(iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(data))))
		var crc cksum.Sum
		crc.Add(data)
		if err != nil || sums.Size != int64(len(data)) || sums.SHA256 != fmt.Sprintf("%x", sha256.Sum256(data)) || sums.Cksum != crc.String() {
			t.Fatalf("got %+v, %v", sums, err)
		}
		piece := rapid.IntRange(100, 5000).Draw(t, "read at once")
		matches := func(data []byte) bool {
			reading := NewReading()
			for part := range slices.Chunk(data, piece) {
				reading.Add(part)
			}
			return reading.Matches(sums)
		}
		if !matches(data) || matches(append(slices.Clone(data), 0)) {
			t.Fatal("want a match for the same bytes, and none for more")
		}
		if len(data) > 0 {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "changed at")] ^= 1
			if matches(data) {
				t.Fatal("a changed bit went unseen")
			}
		}
	})
}

func TestAFailedReadGivesNoSums(t *testing.T) {
	_, err := Of(io.MultiReader(bytes.NewReader(make([]byte, 100_000)), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
