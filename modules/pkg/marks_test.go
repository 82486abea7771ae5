package pkg

import "testing"

func TestMarksAreNotShownWhereverTheOutputIsCut(t *testing.T) {
	const output = "Hit:1 stable\n" + refreshedMark + "0\nUnpacking @plan x\n\n@planet\n50%\r100%" + changesMark + "<ii\tdemo\t1.0\n+ii\tdemo\t2.0\n"
	const want = "Hit:1 stable\nUnpacking @plan x\n\n@planet\n50%\r100%\n"
	for first := range len(output) {
		for second := first; second < len(output); second++ {
			var f markFilter
			if got := f.shown(output[:first]) + f.shown(output[first:second]) + f.shown(output[second:]); got != want {
				t.Fatalf("cut at %d and %d: %q", first, second, got)
			}
		}
	}
}
