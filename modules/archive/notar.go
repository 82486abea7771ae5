package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/manifest"
)

// Minimal installations of Red Hat's family have no tar. There, a script cuts each member out of the plain archive.

// entry is a member, and the offset of its data.
type entry struct {
	*tar.Header
	offset int64
}

func readEntries(archive *countingReader, options manifest.Options) ([]entry, error) {
	for _, word := range options.Words {
		if !strings.HasPrefix(word, "--strip-components=") {
			return nil, decide.NotReady(fmt.Errorf("the option %s needs tar, which is not installed on the host", word))
		}
	}
	var entries []entry
	isFile := map[string]bool{}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case !slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink, tar.TypeFifo}, header.Typeflag) || isSparse(header):
			return nil, decide.NotReady(fmt.Errorf("the member %q is a device or a sparse file, and needs tar, which is not installed on the host", header.Name))
		case header.Typeflag == tar.TypeLink && !isFile[path.Clean(header.Linkname)]:
			return nil, fmt.Errorf("the archive is refused: its member %q is a hard link to what is not one of its files", header.Name)
		}
		isFile[path.Clean(header.Name)] = header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeLink
		entries = append(entries, entry{header, archive.n})
	}
}

func isSparse(header *tar.Header) bool {
	return header.PAXRecords["GNU.sparse.size"]+header.PAXRecords["GNU.sparse.realsize"] != ""
}

func membersOf(entries []entry) manifest.Members {
	all := make(manifest.Members, len(entries))
	for i, e := range entries {
		all[i] = manifest.Member{Kind: manifest.File, Name: e.Name}
		switch e.Typeflag {
		case tar.TypeDir:
			all[i].Kind = manifest.Dir
		case tar.TypeSymlink:
			all[i].Kind = manifest.Link
		}
	}
	return all
}

// piecewise returns one sh command that extracts e.entries into the working directory.
func (e *extraction) piecewise() string {
	local := func(name string) string {
		return hostfile.Operand(manifest.Member{Name: name}.Stripped(e.Options.Strip))
	}
	var script strings.Builder
	var directories []string
	for _, m := range e.entries {
		if (manifest.Member{Name: m.Name}).Stripped(e.Options.Strip) == "" {
			continue
		}
		name, owner := strings.TrimSuffix(local(m.Name), "/"), ""
		if e.Format == "tar" { // a zip has no owners
			owner = fmt.Sprintf("%d:%d", m.Uid, m.Gid)
		}
		settle := shell.Join("settle", name, owner, m.Uname+":"+m.Gname, hostfile.ModeOf(uint32(m.Mode)).Word(), m.ModTime.UTC().Format("200601021504.05")) + "\n"
		switch m.Typeflag {
		case tar.TypeDir:
			// Its mode may forbid writing, and each new file changes its time.
			script.WriteString(shell.Join("make_directory", name) + "\n")
			directories = append(directories, settle)
		case tar.TypeSymlink:
			script.WriteString(shell.Join("place", name, "ln", "-s", "--", m.Linkname) + "\n" + settle)
		case tar.TypeLink:
			script.WriteString(shell.Join("place", name, "ln", local(m.Linkname)) + "\n")
		case tar.TypeFifo:
			script.WriteString(shell.Join("place", name, "mkfifo") + "\n" + settle)
		default:
			script.WriteString(shell.Join("place", name, "cut_out", strconv.FormatInt(m.offset+1, 10), strconv.FormatInt(m.Size, 10)) + "\n" + settle)
		}
	}
	slices.Reverse(directories)
	return "(\n" + piecesScript.String() + script.String() + strings.Join(directories, "") + ")"
}
