package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sshplan/sshplan/internal/localpath"
)

const projectFileName = "Planfile"

// findProjectFile returns the file that was named, else the nearest one to the plan, else to the working folder, else "".
func findProjectFile(named, plan string) (string, error) {
	switch named = cmp.Or(named, os.Getenv("PLAN_PROJECT")); named {
	case "none":
		return "", nil
	case "":
	default:
		return filepath.Abs(named)
	}
	for _, start := range searchStarts(plan) {
		if path, err := findAbove(start); path != "" || err != nil {
			return path, err
		}
	}
	return "", nil
}

func searchStarts(plan string) []string {
	if localpath.IsFile(plan) {
		return []string{filepath.Dir(plan), "."}
	}
	return []string{"."}
}

func findAbove(start string) (string, error) {
	start, err := filepath.Abs(start)
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, projectFileName)
		if localpath.IsFile(path) {
			// Anyone can leave a file in /tmp, and an inventory may be a program.
			if dir != start && othersControl(path) {
				return "", fmt.Errorf("%s belongs to another user, or anyone may write it; pass --project %[1]s to trust it, or --project none", path)
			}
			return path, nil
		}
		if dir == filepath.Dir(dir) {
			return "", nil
		}
	}
}
