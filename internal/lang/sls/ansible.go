package sls

import (
	"regexp"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

var (
	// A state file is a map, and Ansible's files are lists of maps.
	listOfMaps = regexp.MustCompile(`\A(?:[ \t]*(?:#.*|---.*|%.*)?\r?\n)*[ ]*-\s+[\w.]+:`)
	playKey    = regexp.MustCompile(`(?m)^[ -]+(?:hosts|(?:ansible\.builtin\.)?import_playbook):`)
	taskKey    = regexp.MustCompile(`(?m)^(?:- +name:.*\r?\n +[\w.]+:|[ -]+(?:ansible\.\w+\.\w+|include_tasks|import_tasks):)`)
)

// unlessAnsible returns a file's faults or, if it is Ansible's, one that says so. It goes by the
// text, as such a file's variables mostly make it fail in Jinja, before its shape is seen.
func unlessAnsible(u unit, faults diag.List) diag.List {
	if len(faults) == 0 {
		return nil
	}
	text, _ := u.file.text()
	kind := "a list of Ansible tasks"
	switch {
	case !listOfMaps.MatchString(text):
		return faults
	case playKey.MatchString(text):
		kind = "an Ansible playbook"
	case !taskKey.MatchString(text):
		return faults
	}
	return diag.List{diag.Errorf(value.Origin{File: u.file.shown},
		"SLS %s does not render to a dictionary: it looks like %s. plan reads Ansible's inventories, but runs only Salt's states; 'plan doc' lists them", u.name, kind)}
}
