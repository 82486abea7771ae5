package transfer

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// meter tells the operator once a second how far a host has got.
type meter struct {
	done, total atomic.Int64
	// sending is the file that an upload is reading. Its offset is asked, since
	// an upload would hash a wrapped file anew for each host.
	sending atomic.Pointer[os.File]
}

func (m *meter) start(show func(line string)) (stop func()) {
	began, stopped := time.Now(), make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
				show(m.line(time.Since(began)))
			}
		}
	})
	return func() { close(stopped); ticking.Wait() }
}

func (m *meter) line(elapsed time.Duration) string {
	done := m.done.Load()
	if file := m.sending.Load(); file != nil {
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil { // it is closed, so all of it has been read
			offset = sizeOf(file)
		}
		done += offset
	}
	total := max(m.total.Load(), done, 1)
	return fmt.Sprintf("%s of %s (%d%%), %s/s", sizeText(done), sizeText(total), done*100/total, sizeText(int64(float64(done)/elapsed.Seconds())))
}

func sizeOf(file *os.File) int64 {
	info, err := os.Stat(file.Name())
	if err != nil {
		return 0
	}
	return info.Size()
}

func sizeText(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
