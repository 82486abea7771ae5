package mysql

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-crypt/x/crypt"
)

const (
	nativePlugin = "mysql_native_password"
	sha2Plugin   = "caching_sha2_password"
)

// isSocket knows MariaDB's name and MySQL's for the plugin that trusts the system's user.
func isSocket(plugin string) bool { return plugin == "unix_socket" || plugin == "auth_socket" }

var nativeForm = regexp.MustCompile(`^\*[0-9A-Fa-f]{40}$`)

func nativeHash(password string) string {
	once := sha1.Sum([]byte(password))
	return fmt.Sprintf("*%X", sha1.Sum(once[:]))
}

// sha2Matches compares with a hash of caching_sha2_password, given in hex. That is "$A$", the thousands
// of rounds in three hex digits, "$", a salt of 20 bytes, and what crypt(3) makes of them with SHA-256.
func sha2Matches(password, storedHex string) bool {
	const saltSize = 20
	stored, _ := hex.DecodeString(storedHex) // anything else matches no password
	parts := strings.SplitN(string(stored), "$", 4)
	if len(parts) != 4 || parts[1] != "A" || len(parts[3]) < saltSize {
		return false
	}
	thousands, err := strconv.ParseUint(parts[2], 16, 12)
	return err == nil && parts[3][saltSize:] == string(crypt.KeySHACrypt(sha256.New, []byte(password), []byte(parts[3][:saltSize]), 1000*int(thousands)))
}
