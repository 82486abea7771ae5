// Package starter writes the small project of "plan init".
package starter

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

//go:embed all:files
var embedded embed.FS

// InventoryFile is written unless the project has an inventory of its own.
const InventoryFile = "inventory.yaml"

// Options are settings for the project file. Their paths are absolute, or relative to the project.
type Options struct {
	Inventory []string
	SSHConfig string
}

// Write writes all of the project's files or none, and returns their names.
func Write(dir string, o Options) (names []string, err error) {
	files, err := contents(o)
	if err != nil {
		return nil, err
	}
	names = slices.Sorted(maps.Keys(files))
	if err := checkFree(dir, names); err != nil {
		return nil, err
	}
	for i, name := range names {
		if err := create(filepath.Join(dir, name), files[name]); err != nil {
			for _, written := range names[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(dir, written)))
			}
			return nil, err
		}
	}
	return names, nil
}

func contents(o Options) (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(embedded, "files", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := embedded.ReadFile(name)
		files[strings.TrimPrefix(name, "files/")] = string(data)
		return err
	})
	settings := value.MapOf("inventory", InventoryFile)
	if len(o.Inventory) > 0 {
		delete(files, InventoryFile)
		settings.Set("inventory", value.Strings(o.Inventory))
	}
	if o.SSHConfig != "" {
		settings.Set("ssh-config", o.SSHConfig)
	}
	files["Planfile"] += "# Where the hosts are listed.\n" + strings.TrimSpace(saltyaml.Dump(settings, saltyaml.DumpOptions{Width: -1})) + "\n"
	return files, err
}

// checkFree also refuses an .sls file that would be found in the place of a new .yaml one.
func checkFree(dir string, names []string) error {
	var taken []string
	for _, name := range names {
		for _, rival := range slices.Compact([]string{name, strings.Replace(name, ".yaml", ".sls", 1)}) {
			if _, err := os.Lstat(filepath.Join(dir, rival)); err == nil {
				taken = append(taken, rival)
			}
		}
	}
	switch {
	case len(taken) == 0:
		return nil
	case slices.Equal(taken, []string{InventoryFile}):
		return fmt.Errorf("%s is there already, so nothing was written; pass -i %[1]s to use it", filepath.Join(dir, InventoryFile))
	}
	return fmt.Errorf("nothing was written, as the folder already has %s; name another, as in 'plan init NEW-FOLDER'", strings.Join(taken, ", "))
}

func create(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if filepath.Ext(name) == ".sh" {
		mode = 0o777
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}
