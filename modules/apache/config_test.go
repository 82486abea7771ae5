package apache

import (
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestConfigText(t *testing.T) {
	for data, want := range map[string]string{
		`[{"Listen": [80, "443"]}, {"EnableMMAP": false}]`:                              "Listen 80\nListen 443\n\nEnableMMAP Off",
		`[{"VirtualHost": {"this": "*:80", "Directory": {"this": "/", "A": "b"}}}]`:     "<VirtualHost *:80>\n<Directory />\nA b\n</Directory>\n\n</VirtualHost>\n",
		`[{"Location": [{"this": "/"}, {"A": "b"}, {"A": "c"}]}]`:                       "<Location />\nA b\nA c\n</Location>\n",
		`[{"Location": [{"this": "/a", "A": "b"}, {"this": "/b", "A": "c"}]}]`:          "<Location /a>\nA b\n</Location>\n\n<Location /b>\nA c\n</Location>\n\n",
		`[{"Location": {"A": "b"}}]`:                                                    `the section <Location> needs its argument, under the key "this"`,
		`[{"Location": [{"this": "/a", "Limit": {"A": "b"}}, {"this": "/b", "A": 1}]}]`: `the section <Limit> needs its argument, under the key "this"`,
	} {
		v, err := value.ParseJSON([]byte(data))
		if err != nil {
			t.Fatal(err)
		}
		var got configText
		if err := got.DecodeArg(v, value.Origin{}); err != nil {
			got = configText(err.Error())
		}
		if string(got) != want {
			t.Errorf("%s gives %q, want %q", data, got, want)
		}
	}
}
