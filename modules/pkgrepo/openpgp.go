package pkgrepo

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// key is an OpenPGP public key (RFC 4880). Its packets are told apart, not checked: that is apt's job.
type key struct {
	packets      []byte   // as they were read
	primary      []byte   // the body of the first packet, which stays the same when the key is renewed
	fingerprints []string // its own and its subkeys', if their algorithms are known
}

func (k key) hasID(id string) bool {
	return slices.ContainsFunc(k.fingerprints, func(f string) bool { return strings.HasSuffix(f, id) })
}

const (
	armorType  = "PGP PUBLIC KEY BLOCK"
	armorBegin = "-----BEGIN " + armorType + "-----"
	armorEnd   = "-----END " + armorType + "-----"

	tagPublicKey, tagPublicSubkey = 6, 14
)

var errNoKey = errors.New("it is not an OpenPGP public key")

// parseKeys reads a keyring, binary or in ASCII armour.
func parseKeys(data []byte) ([]key, error) {
	data, err := dearmor(data)
	if err != nil || len(data) == 0 {
		return nil, errNoKey
	}
	var keys []key
	for rest := bytes.NewReader(data); rest.Len() > 0; {
		start := len(data) - rest.Len()
		next, err := packet.NewOpaqueReader(rest).Next()
		if err == nil && next.Tag == tagPublicKey {
			keys = append(keys, key{primary: next.Contents})
		}
		if err != nil || len(keys) == 0 {
			return nil, errNoKey
		}
		keys[len(keys)-1].add(next, data[start:len(data)-rest.Len()])
	}
	return keys, nil
}

func (k *key) add(next *packet.OpaquePacket, raw []byte) {
	k.packets = append(k.packets, raw...)
	if next.Tag != tagPublicKey && next.Tag != tagPublicSubkey {
		return
	}
	parsed, _ := next.Parse() // apt may know an algorithm that the library does not
	if public, known := parsed.(*packet.PublicKey); known {
		k.fingerprints = append(k.fingerprints, fmt.Sprintf("%X", public.Fingerprint))
	}
}

// dearmor returns the contents of all armoured blocks, or data that has none as it is. Unlike
// armor.Decode it takes long lines, and no empty line after the heading, as keys pasted into YAML often have.
func dearmor(data []byte) ([]byte, error) {
	if !bytes.Contains(data, []byte(armorBegin)) {
		return data, nil
	}
	var decoded []byte
	for _, block := range strings.Split(string(data), armorBegin)[1:] {
		block, _, _ = strings.Cut(block, armorEnd)
		var encoded strings.Builder
		for line := range strings.Lines(block) {
			line = strings.TrimSpace(line)
			if isHeader, isChecksum := strings.Contains(line, ":"), len(line) == 5 && line[0] == '='; !isHeader && !isChecksum {
				encoded.WriteString(line)
			}
		}
		var err error
		if decoded, err = base64.StdEncoding.AppendDecode(decoded, []byte(encoded.String())); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// formatKeys writes a keyring.
func formatKeys(keys []key, armored bool) (string, error) {
	var packets []byte
	for _, k := range keys {
		packets = append(packets, k.packets...)
	}
	if !armored {
		return string(packets), nil
	}
	var text strings.Builder
	encoder, err := armor.EncodeWithChecksumOption(&text, armorType, nil, true)
	if err != nil {
		return "", err
	}
	_, err = encoder.Write(packets)
	err = errors.Join(err, encoder.Close())
	return text.String() + "\n", err
}
