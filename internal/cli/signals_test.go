package cli

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhichSignalIsTheSecondRequest(t *testing.T) {
	for name, c := range map[string]struct {
		first, second os.Signal
		gap           time.Duration
		leaves        bool
	}{
		"two presses":               {os.Interrupt, os.Interrupt, time.Second, true},
		"a burst":                   {syscall.SIGTERM, os.Interrupt, 299 * time.Millisecond, false},
		"a hang-up after a press":   {os.Interrupt, syscall.SIGHUP, time.Minute, false},
		"two hang-ups":              {syscall.SIGHUP, syscall.SIGHUP, time.Minute, false},
		"a request after a hang-up": {syscall.SIGHUP, syscall.SIGTERM, time.Second, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			interrupts := make(chan os.Signal)
			ctx, stop, release := watchInterrupts(t.Context(), interrupts)
			defer release()
			interrupts <- c.first
			<-stop
			time.Sleep(c.gap)
			interrupts <- c.second
			synctest.Wait()
			if left := ctx.Err() != nil; left != c.leaves {
				t.Errorf("%s: left is %t", name, left)
			}
		})
	}
}
