package x509

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// pemText also finds blocks whose lines YAML has folded or indented.
var pemText = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

func pemBlocks(text string) []*pem.Block {
	var blocks []*pem.Block
	for _, parts := range pemText.FindAllStringSubmatch(strings.ReplaceAll(text, `\n`, "\n"), -1) {
		if block, _ := pem.Decode([]byte(parts[0])); block != nil {
			blocks = append(blocks, block)
		} else if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(parts[2]), "")); err == nil {
			blocks = append(blocks, &pem.Block{Type: parts[1], Bytes: data})
		}
	}
	return blocks
}

func encodePEM(kind string, ders ...[]byte) (text []byte) {
	for _, der := range ders {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return text
}

type pemArgs struct {
	nameArgs
	Text string `salt:"text,required,secret" help:"One or more PEM blocks. They are laid out anew."`
	fileArgs
}

func (a pemArgs) Validate() error {
	if n := len(pemBlocks(a.Text)); n == 0 || n != strings.Count(a.Text, "-----BEGIN ") {
		return errors.New("text is not valid PEM")
	}
	return a.nameArgs.Validate()
}

func pemManaged(ctx context.Context, c *modules.Call, a pemArgs) (modules.Decision, error) {
	var text []byte
	for _, block := range pemBlocks(a.Text) {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	if bytes.Contains(text, []byte("PRIVATE KEY-----")) {
		a.newMode = "0400"
	}
	t, err := a.look(ctx, c, a.Name, "PEM file", hostfile.Hash(a.Name))
	if err != nil {
		return modules.Decision{}, err
	}
	changes := modules.MapOf("diff", "New file")
	if t.old.Exists() {
		sum, err := hostfile.SumOf(ctx, c, t.old.Entry, hostfile.SHA256)
		if err != nil {
			return modules.Decision{}, err
		}
		if changes = nil; sum != hostfile.SumData(hostfile.SHA256, text) {
			changes = modules.MapOf("diff", "<show_changes=False>")
		}
	}
	return t.decision(c, changes, func(context.Context) (hostfile.Change, error) { return hostfile.Change{Data: text}, nil })
}
