package lookup

import (
	"github.com/sshplan/sshplan/internal/textfile"
	"github.com/sshplan/sshplan/modules"
)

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
