package user

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"regexp"
	"strconv"
	"strings"

	xcrypt "github.com/go-crypt/x/crypt"
	"github.com/go-crypt/x/yescrypt"
	"golang.org/x/crypto/bcrypt"
)

const defaultRounds = 5000

// cryptSetting bounds the rounds, as a host's hash must not keep this machine busy.
var cryptSetting = regexp.MustCompile(`^\$([156])\$(rounds=([1-9]\d{3,6})\$)?([./0-9A-Za-z]+)(\$|$)`)

// crypt is crypt(3) for MD5, SHA-256 and SHA-512. The setting may be a whole hash.
func crypt(password, setting string) (string, error) {
	match := cryptSetting.FindStringSubmatch(setting)
	if match == nil {
		return "", errors.New("a salt may hold only letters, digits, '.' and '/'")
	}
	id, roundsPart, salt := match[1], match[2], match[4][:min(len(match[4]), 16)]
	rounds, err := strconv.Atoi(match[3])
	if err != nil {
		rounds = defaultRounds
	}
	var key []byte
	switch id {
	case "1":
		salt = salt[:min(len(salt), 8)]
		key = xcrypt.KeyMD5Crypt([]byte(password), []byte(salt))
	case "5":
		key = xcrypt.KeySHACrypt(sha256.New, []byte(password), []byte(salt), rounds)
	default:
		key = xcrypt.KeySHACrypt(sha512.New, []byte(password), []byte(salt), rounds)
	}
	return "$" + id + "$" + roundsPart + salt + "$" + string(key), nil
}

// isHashOf reports whether a hash is of that password. It is false for a method that is not known here.
func isHashOf(password, hash string) bool {
	switch {
	case strings.HasPrefix(hash, "$y$"):
		again, err := yescrypt.Hash([]byte(password), []byte(hash))
		return err == nil && string(again) == hash
	case strings.HasPrefix(hash, "$2"):
		const mostCost = 16
		cost, err := bcrypt.Cost([]byte(hash))
		return err == nil && cost <= mostCost && bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
	}
	again, err := crypt(password, hash)
	return err == nil && again == hash
}

func newSalt() string { return rand.Text()[:16] }

// newHash uses SHA-512, which every supported distribution can check.
func newHash(password string) string {
	hash, _ := crypt(password, "$6$"+newSalt()) // the setting is valid
	return hash
}
