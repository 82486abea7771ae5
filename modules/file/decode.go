package file

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

func registerDecode(r *modules.Registry) {
	addState(r, modules.State[decodeArgs]{Name: "file.decode", Help: "Keeps a file's contents, which are given in base64.", Decide: decideDecode})
}

type decodeArgs struct {
	nameArgs
	Data     string    `salt:"encoded_data" help:"The contents, in base64."`
	Pillar   string    `salt:"contents_pillar" help:"The pillar key that holds them."`
	Encoding string    `salt:"encoding_type" default:"base64" help:"Only base64 is known."`
	Checksum algorithm `salt:"checksum" default:"md5" help:"The hash by which the file is compared, and which the changes show."`
}

func (a decodeArgs) Validate() error {
	if a.Encoding != "base64" {
		return fmt.Errorf("encoding_type must be base64, not '%s'", a.Encoding)
	}
	if count(a.Data != "", a.Pillar != "") != 1 {
		return errors.New("file.decode takes either encoded_data or contents_pillar")
	}
	return nil
}

func (a decodeArgs) decoded(ctx context.Context, c *modules.Call) ([]byte, error) {
	if a.Pillar != "" {
		given, err := (&managedArgs{ContentsPillar: []string{a.Pillar}}).literalValue(ctx, c)
		if err != nil {
			return nil, err
		}
		a.Data = value.Str(given)
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Data), ""))
	if err != nil {
		return nil, fmt.Errorf("The contents of %s are not base64: %w", a.Name, err)
	}
	return data, nil
}

func decideDecode(ctx context.Context, c *modules.Call, a decodeArgs) (modules.Decision, error) {
	name, err := absolute(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	data, err := a.decoded(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	old, have, err := sumOrNone(ctx, c, name, string(a.Checksum))
	want := hostfile.SumData(string(a.Checksum), data).Hex
	if err != nil || have == want {
		return modules.Decision{Outcome: decide.Outcome(nil, "File is in the correct state.")}, err
	}
	predicted, done := decide.Outcome(nil, "File is set to be updated."), decide.Outcome(modules.MapOf("old", have, "new", want), "File was updated.")
	if old.Exists() {
		predicted.Changes = done.Changes
	}
	return decide.Pending(predicted, done, func(ctx context.Context) error {
		_, err := hostfile.Replace(ctx, c, old, hostfile.Change{Path: name, Data: data})
		return err
	})
}

// sumOrNone returns what is at a path, and its checksum if it is a regular file.
func sumOrNone(ctx context.Context, c *modules.Call, path, algorithm string) (hostfile.Info, modules.Value, error) {
	info, err := hostfile.Lookup(ctx, c, path)
	if err != nil || !info.IsFile() {
		return info, nil, err
	}
	sum, err := hostfile.SumOf(ctx, c, info.Entry, algorithm)
	return info, sum.Hex, err
}
