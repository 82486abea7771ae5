package call

import "github.com/sshplan/sshplan/internal/result"

// The most that is shown of one new file, and of all those of one state. Each host's share goes into the journal.
const (
	maxNewFile  = 64 << 10
	maxNewFiles = 1 << 20
)

// RoomForNewFile returns the size up to which a new file's contents are shown, and whether any file is asked for.
func (f files) RoomForNewFile() (size int64, wanted bool) {
	state := f.frame.State
	if state == nil || !f.frame.View.Test || !f.frame.Job().ShowNewFiles {
		return 0, false
	}
	return min(maxNewFile, maxNewFiles-state.newBytes), true
}

// NoteNewFile adds a file to the state's prediction.
func (f files) NoteNewFile(file result.NewFile) {
	state := f.frame.State
	state.NewFiles, state.newBytes = append(state.NewFiles, file), state.newBytes+int64(len(file.Contents))
}
