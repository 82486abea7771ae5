package postgres

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/stringprep"
	"golang.org/x/crypto/pbkdf2"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
)

// method is how a password is hashed. Passwords are hashed on the controller, so that the server's log never gets one.
// The empty method takes a stored hash of either kind, and makes new ones as the server's password_encryption says.
type method string

const (
	md5Method   method = "md5"
	scramMethod method = "scram-sha-256"
)

func (m *method) DecodeArg(v modules.Value, _ modules.Origin) error {
	if v == string(md5Method) || v == string(scramMethod) {
		*m = method(v.(string))
		return nil
	}
	encrypted, err := signature.Bool(v)
	if err != nil {
		return fmt.Errorf("expected md5, scram-sha-256, true or false, not %v", v)
	}
	if encrypted {
		*m = md5Method
	}
	return nil
}

var (
	md5Form   = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
	scramForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d{1,7}):([^$]+)\$[^:]+:.+$`)
)

func isHash(password string) bool {
	return md5Form.MatchString(password) || scramForm.MatchString(password)
}

func (m method) hash(role, password string) string {
	const iterations = 4096 // the server's default
	switch {
	case isHash(password):
		return password
	case m == md5Method:
		return md5Hash(role, password)
	}
	salt := make([]byte, 16)
	_, _ = rand.Read(salt) // it never fails
	return scramHash(password, salt, iterations)
}

func (m method) matches(role, password, stored string) bool {
	if isHash(password) {
		return password == stored
	}
	parts := scramForm.FindStringSubmatch(stored)
	if parts == nil {
		return m != scramMethod && stored == md5Hash(role, password)
	}
	iterations, _ := strconv.Atoi(parts[1]) // the form has only a few digits there
	salt, err := base64.StdEncoding.DecodeString(parts[2])
	return err == nil && m != md5Method && stored == scramHash(password, salt, iterations)
}

func md5Hash(role, password string) string {
	return fmt.Sprintf("md5%x", md5.Sum([]byte(password+role)))
}

// scramHash follows RFC 5802, section 3. Like the server, it takes a password that SASLprep refuses as it is.
func scramHash(password string, salt []byte, iterations int) string {
	if prepared, err := stringprep.SASLprep.Prepare(password); err == nil && prepared != "" {
		password = prepared
	}
	salted := pbkdf2.Key([]byte(password), salt, iterations, sha256.Size, sha256.New)
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(key("Server Key")))
}
