package ansible

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

const (
	vaultHeader   = "$ANSIBLE_VAULT;"
	keyIterations = 10000
	keySize       = 32
)

var errDamaged = errors.New("its ciphertext is damaged or cut short")

// An envelope is ciphertext in Ansible Vault's format 1.1, or in 1.2, which adds the label.
type envelope struct {
	label           string
	salt, mac, data []byte
}

// parseEnvelope reads a header line, and then the hex of three lines of hex.
func parseEnvelope(text string) (envelope, error) {
	header, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fields := strings.Split(strings.TrimSpace(header), ";")
	if len(fields) < 3 || body == "" {
		return envelope{}, errDamaged
	}
	if (fields[1] != "1.1" && fields[1] != "1.2") || fields[2] != "AES256" {
		return envelope{}, fmt.Errorf("its format is %.20q with %.20q, and plan reads 1.1 and 1.2 with AES256", fields[1], fields[2])
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	parts := bytes.Split(inner, []byte("\n"))
	if err != nil || len(parts) != 3 {
		return envelope{}, errDamaged
	}
	for i := range parts {
		if parts[i], err = hex.AppendDecode(nil, parts[i]); err != nil || len(parts[i]) == 0 {
			return envelope{}, errDamaged
		}
	}
	if len(parts[2])%aes.BlockSize != 0 {
		return envelope{}, errDamaged
	}
	return envelope{label: strings.Join(fields[3:], ";"), salt: parts[0], mac: parts[1], data: parts[2]}, nil
}

func (e envelope) decrypt(password string) ([]byte, error) {
	keys, err := pbkdf2.Key(sha256.New, password, e.salt, keyIterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, keys[keySize:2*keySize])
	mac.Write(e.data)
	if !hmac.Equal(mac.Sum(nil), e.mac) {
		whose := "the vault password"
		if e.label != "" {
			whose = fmt.Sprintf("the password for the vault ID %q", e.label)
		}
		return nil, fmt.Errorf("the MAC does not match: %s is wrong, or the ciphertext was changed", whose)
	}
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(e.data))
	cipher.NewCTR(block, keys[2*keySize:]).XORKeyStream(plain, e.data)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errDamaged
	}
	return plain[:len(plain)-padding], nil
}
