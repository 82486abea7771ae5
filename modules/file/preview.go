package file

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// previewer is how the engine takes the contents of new files. They stay out of "changes", which templates and scripts read.
type previewer interface {
	RoomForNewFile() (size int64, wanted bool)
	NoteNewFile(result.NewFile)
}

// previewNew shows a file that would be created, if the job asks for that. It asks the host nothing, so a resume plays back the same
// either way. It shows all of a file or none, as part of a secret could not be masked.
func previewNew(ctx context.Context, c *modules.Call, path string, from *source.Source, showChanges bool) error {
	engine, can := c.Files.(previewer)
	if !can {
		return nil
	}
	room, wanted := engine.RoomForNewFile()
	file := result.NewFile{Path: path}
	switch {
	case !wanted:
		return nil
	case !showChanges:
		file.Omitted = "show_changes is false"
	case !from.InRoots():
		file.Omitted = "the host would fetch or copy it"
	case from.Size > room:
		file.Omitted = fmt.Sprintf("its %d bytes are too many", from.Size)
	default:
		data, err := from.Read(ctx, c)
		if err != nil {
			return err
		}
		if file.Contents = string(data); !hostfile.IsText(file.Contents) {
			file.Contents, file.Omitted = "", "it is binary"
		}
	}
	engine.NoteNewFile(file)
	return nil
}
