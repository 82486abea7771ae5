package hostfile

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules"
)

func TestAppendRefusesABlockDevice(t *testing.T) {
	disk, err := parseEntry("61b0:0:0:6:1:0:0:0:root:disk:/dev/sda")
	if err != nil {
		t.Fatal(err)
	}
	err = Append(t.Context(), &modules.Call{}, modules.Action{Name: "append"}, disk, Addition{Path: disk.Path, Data: []byte("x\n")})
	if err == nil || !strings.Contains(err.Error(), "is a block device") {
		t.Errorf("the error is %v", err)
	}
}
