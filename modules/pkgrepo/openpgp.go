package pkgrepo

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// key is an OpenPGP public key (RFC 4880). Its packets are told apart, not checked: that is apt's job.
type key struct {
	packets      []byte
	fingerprints []string // its own, then its subkeys'
}

func (k key) hasID(id string) bool {
	return slices.ContainsFunc(k.fingerprints, func(f string) bool { return strings.HasSuffix(f, id) })
}

const (
	armorBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	armorEnd   = "-----END PGP PUBLIC KEY BLOCK-----"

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
	for len(data) > 0 {
		tag, start, end := nextPacket(data)
		if tag == tagPublicKey {
			keys = append(keys, key{})
		}
		if end == 0 || len(keys) == 0 {
			return nil, errNoKey
		}
		k := &keys[len(keys)-1]
		if body := data[start:end]; tag == tagPublicKey || tag == tagPublicSubkey {
			k.fingerprints = append(k.fingerprints, fmt.Sprintf("%X", sha1.Sum(slices.Concat([]byte{0x99, byte(len(body) >> 8), byte(len(body))}, body))))
		}
		k.packets, data = append(k.packets, data[:end]...), data[end:]
	}
	return keys, nil
}

// nextPacket returns the first packet's tag and the bounds of its body. The end is 0 for a malformed one.
func nextPacket(data []byte) (tag byte, start, end int) {
	var header [6]byte
	copy(header[:], data)
	var size uint32
	switch tag = header[0] & 0x3f; {
	case header[0]&0x80 == 0:
		return 0, 0, 0
	case header[0]&0x40 == 0 && tag&3 < 3: // the old format
		width := 1 << (tag & 3)
		tag, start, size = tag>>2, 1+width, binary.BigEndian.Uint32(header[1:])>>(32-8*width)
	case header[0]&0x40 == 0, header[1] >= 224 && header[1] < 255: // no length, which keys must have
		return 0, 0, 0
	case header[1] < 192:
		start, size = 2, uint32(header[1])
	case header[1] < 224:
		start, size = 3, uint32(header[1]-192)<<8+uint32(header[2])+192
	default:
		start, size = 6, binary.BigEndian.Uint32(header[2:])
	}
	if int64(start)+int64(size) > int64(len(data)) {
		return 0, 0, 0
	}
	return tag, start, start + int(size)
}

// dearmor returns the contents of all armoured blocks, or data that has none as it is.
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

// formatKeys writes a keyring. The armour has no checksum, which is optional.
func formatKeys(keys []key, armored bool) string {
	var packets []byte
	for _, k := range keys {
		packets = append(packets, k.packets...)
	}
	if !armored {
		return string(packets)
	}
	lines := []string{armorBegin, ""}
	for chunk := range slices.Chunk(packets, 48) {
		lines = append(lines, base64.StdEncoding.EncodeToString(chunk))
	}
	return strings.Join(append(lines, armorEnd, ""), "\n")
}
