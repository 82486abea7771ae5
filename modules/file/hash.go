package file

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerSamples(r *modules.Registry) {
	r.SetTraits("file", modules.Traits{EditsFiles: true})
	function(r, "check_hash", "Says whether a file has a checksum.", checkHash)
	function(r, "seek_read", "Returns a part of a file.", seekRead)
}

type checkHashArgs struct {
	pathArgs
	Hash string `salt:"file_hash,required" help:"The checksum in hex, alone or after its type, as in sha256:9f86."`
}

func checkHash(ctx context.Context, c *modules.Call, a checkHashArgs) (modules.Value, error) {
	form, want, typed := strings.Cut(strings.Replace(a.Hash, "=", ":", 1), ":")
	if !typed {
		want = a.Hash
		for name, start := range hostfile.Algorithms {
			if 2*start().Size() == len(want) {
				form = name
			}
		}
	}
	if hostfile.Algorithms[form] == nil {
		return nil, fmt.Errorf("'%s' is not a checksum by md5, sha1, sha224, sha256, sha384 or sha512", a.Hash)
	}
	has, err := getHash(ctx, c, hashArgs{a.pathArgs, algorithm(form)})
	return has == strings.ToLower(want), err
}

type seekArgs struct {
	pathArgs
	Size   int `salt:"size,required" help:"How many bytes to read."`
	Offset int `salt:"offset,required" help:"How many bytes to pass over."`
}

func (a *seekArgs) Validate() error {
	if a.Size < 0 || a.Offset < 0 || a.Size > hostfile.MaxText {
		return fmt.Errorf("size and offset cannot be negative, and size is at most %d", hostfile.MaxText)
	}
	return nil
}

func seekRead(ctx context.Context, c *modules.Call, a seekArgs) (modules.Value, error) {
	entry, err := existing(ctx, c, a.Path, true)
	if err != nil {
		return nil, err
	}
	if !entry.IsFile() {
		return nil, errors.New(entry.Path + " is not a regular file")
	}
	script := fmt.Sprintf("exec <%s && tail -c +%d | head -c %d", hostfile.Word(entry.Path), a.Offset+1, a.Size)
	out, err := c.Look(ctx, modules.Probe{Name: "file.part", Script: script})
	if err != nil {
		return nil, err
	}
	return out.Stdout, out.Err()
}
