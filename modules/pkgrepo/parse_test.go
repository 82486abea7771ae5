package pkgrepo

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzEntriesSurviveRewriting(f *testing.F) {
	f.Add("## deb-src [ arch=amd64  trusted=yes ] https://example.org/a stable main contrib #why")
	f.Add("deb cdrom:[Debian 12 DVD]/ bookworm main")
	f.Fuzz(func(t *testing.T, line string) {
		if first, ok := parseEntry(line); ok {
			if second, _ := parseEntry(first.String()); differences(first, second).Len() > 0 || !first.sameSource(second) {
				t.Errorf("%q became %q", line, second)
			}
		}
	})
}

func FuzzKeysSurviveArmour(f *testing.F) {
	f.Add([]byte("\x98\x03key\xb4\x02id\xce\x03sub\x99\x00\x01k"))
	f.Add([]byte("\xc6\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if keys, err := parseKeys(data); err == nil {
			text, err := formatKeys(keys, true)
			if err != nil {
				t.Fatal(err)
			}
			if again, err := parseKeys([]byte(text)); err != nil || !reflect.DeepEqual(keys, again) {
				t.Errorf("%v became %v: %v", keys, again, err)
			}
		}
	})
}

func TestPastedKeysAreRead(t *testing.T) {
	const packets = "\x98\x03key\xb4\x02id"
	for _, body := range []string{"\n\nmANrZXm0Amlk\n=AAAA\n", "\nmANrZXm0Amlk\n", "\r\n  Version: 1\r\n  \r\n  mANr\r\n  ZXm0Amlk\r\n  "} {
		keys, err := parseKeys([]byte(strings.Repeat(armorBegin+body+armorEnd+"\n", 2)))
		if err != nil || len(keys) != 2 || string(keys[1].packets) != packets {
			t.Errorf("%q: got %q and %v", body, keys, err)
		}
	}
}
