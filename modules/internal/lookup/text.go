package lookup

import (
	"strings"

	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/modules"
)

// Environment is the argument that picks file roots.
type Environment struct {
	Saltenv string `salt:"saltenv" help:"The environment to look in."`
}

// Locate returns the salt:// URL of a path or URL in that environment.
func (e Environment) Locate(name string) string {
	url := "salt://" + strings.TrimPrefix(name, "salt://")
	if e.Saltenv != "" && !strings.Contains(url, "?saltenv=") {
		url += "?saltenv=" + e.Saltenv
	}
	return url
}

// ReadText reads a text file of the file roots.
func ReadText(c *modules.Call, saltURL string) (string, error) {
	content, err := c.Files.Open(saltURL)
	if err != nil {
		return "", err
	}
	file, err := content.Open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := textfile.ReadAll(file)
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}
