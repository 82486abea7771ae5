package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDecodeReadsFilesAsEditorsSaveThem(t *testing.T) {
	for name, data := range map[string]string{
		"plain":     "é\nb\n",
		"mark":      "\ufeffé\nb\n",
		"Windows":   "é\r\nb\r\n",
		"old Mac":   "é\rb\r",
		"UTF-16 LE": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16 BE": "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := Decode([]byte(data)); got != "é\nb\n" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestReadNamesTheFileAndTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.sls")
	if _, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	for data, want := range map[string]string{
		"a\n\xe9\n":                    "line 2 is not UTF-8",
		"\ufeffa\n\xe9\n":              "line 2 is not UTF-8",
		"a\x00":                        "line 1 is not UTF-8",
		strings.Repeat("a", MaxSize+1): "the file is too large",
	} {
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
