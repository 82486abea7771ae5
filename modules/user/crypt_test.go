package user

import "testing"

func TestIsHashOf(t *testing.T) {
	// These come from libxcrypt.
	for _, hash := range []string{
		"$1$abcdefgh$yTpYrEJJOuAsO2Aee15/D1",
		"$5$saltstring$Pr2/FkMue4pholsRSwxlRcDhMiu2AJpqw6sz37HLBXB",
		"$6$rounds=1000$abc$a65OQiLhmoTar1km/GD737HI7KVBgBytvYXS2YmrpESgXjNxavEXNRRaZKXQrdl1vpHwu1Qa.U5DylRTsUBZO/",
		"$6$0123456789abcdef$b/Mh6.VrUkHl3RIazLHRUw0vP7otLTWHbSJ4IQRoKFOkEKzkV8dbJvZe1z1p5xmVL2wORLiuvqOgbdTH2qSwf/",
		"$y$j9T$abcdefghijklmnop$uod.gmXKmthHR5p8tK44a1rFd6aenNIIr5zPpIz21H1",
		"$2b$04$abcdefghijklmnopqrstuuFcV8WPKEefLKdOWfX8pW1yTVya21P7a",
		newHash("pass word"),
	} {
		if !isHashOf("pass word", hash) || isHashOf("password", hash) {
			t.Errorf("%s is not told from the hash of another password", hash)
		}
	}
	for _, hash := range []string{"", "!", "*", "$6$", "$y$", "$2", "$6$rounds=999999999$a$b"} {
		if isHashOf("", hash) {
			t.Errorf("%q is taken for a hash", hash)
		}
	}
}
