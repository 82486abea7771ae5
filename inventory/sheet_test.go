package inventory

import (
	"encoding/csv"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/sshexec"
)

func TestSheetsAsPeopleExportThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain.csv":   "name,address,port,user,role\nweb1,10.0.0.1,23,ops,app\nweb2,10.0.0.2,,,app\n",
		"title.csv":   "\ufeffsep=;\r\nHost;;;;\r\nExported: May, 2026;;;;\r\n;;;;\r\nHost Name;IP-Address;SSH Port;Username;Role;\r\nweb1;10.0.0.1;23;ops;app;\r\n;;;;\r\n\r\nweb2;10.0.0.2;;;app;\r\nTotal;2;;;\r\n",
		"tabs.txt":    "Our fleet\n\nRole\tIP\tHostname\tUser\tPort\napp\t10.0.0.1\tweb1\tops\t23\napp\t10.0.0.2\tweb2\n",
		"pandas.csv":  ",name,host,port,user,role\n0,web1,10.0.0.1,23.0,ops,app\n1,web2,10.0.0.2,NaN,NULL,app\n",
		"typed.csv":   "# ours\n\"name\", \"IP\naddress\", role\n\"web1\" , ops@10.0.0.1:23 , \"app\"  \n# web3,10.0.0.3\nThe new one\nname,ip address,role\nweb2,10.0.0.2,=\"app\"\nweb2,10.0.0.2,app\n",
		"markdown":    "| name | ip | port | user | role |\n|---|---|--:|---|---|\n| web1 | 10.0.0.1 | 23 | ops | app |\n| web2 | 10.0.0.2 | | | app |\n",
		"no-suffix":   "host,hostname,port,user,role\nweb1,10.0.0.1,23,ops,app\nweb2,10.0.0.2,,,app",
		"a-range.tsv": "name\tip\trole\nweb1\tops@10.0.0.1:23\tapp\nweb[2:2]\t10.0.0.[2:2]\tapp\n",
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, files{name: text})
			inv := load(t, name)
			wantEndpoints(t, inv, sshexec.Endpoint{Name: "web1", Host: "10.0.0.1", User: "ops", Port: 23}, sshexec.Endpoint{Name: "web2", Host: "10.0.0.2"})
			for _, h := range inv.Hosts() {
				wantValue(t, h.Grains, "{'role': 'app'}")
			}
		})
	}
}

func TestFurtherColumns(t *testing.T) {
	inFolder(t, files{"hosts.csv": "name,Data Center,rack,cores,release,country,spare,size,groups,sudo,password,API token\n" +
		`a,"Zürich, west",010,4,1.10,NO,TRUE,19" wide,web; edge,yes,0123,abc` + "\n"})
	inv := load(t, "hosts.csv")
	wantEndpoints(t, inv, sshexec.Endpoint{Name: "a", Sudo: true, Password: "0123"})
	wantValue(t, value.NewList(inv.Host("a").Grains, value.Strings(inv.Host("a").Groups), value.NewList(inv.Secrets()...)),
		`[{'data_center': 'Zürich, west', 'rack': '010', 'cores': 4, 'release': '1.10', 'country': 'NO', 'spare': True, 'size': '19" wide', `+
			`'groups': 'web; edge', 'sudo': 'yes', 'api_token': 'abc'}, ['edge', 'web'], ['abc']]`)
}

func TestWhatIsNoSheet(t *testing.T) {
	for name, c := range map[string][2]string{
		"column.csv":  {"web1\nweb2\n", "web1 web2"},
		"row.csv":     {"web1,web2\n", "web1 web2"},
		"list":        {"server\nhost\nip\n", "host ip server"},
		"commented":   {"# name, address\nweb1, web2\n", "web1 web2"},
		"roster":      {"a:\n  groups: [\n    name, port\n  ]\n", "a"},
		"section":     {"[host]\nweb1\n", "web1"},
		"yaml":        {"- ip\n- web1\n", "ip web1"},
		"one line":    {"host,web1\n", "host web1"},
		"ssh":         {"Host *\n  Port 23\nHost web1\n", "web1"},
		"ssh in tabs": {"Host\tweb1\nUser\tops\n", "web1"},
		"titled":      {"host\trole\nweb1\tapp\n", "web1"},
		"fenced.csv":  {"```csv\nname,role\nweb1,app\n```\n", "web1"},
		"ini":         {"host ansible_port=23\n", "host"},
	} {
		inFolder(t, files{name: c[0]})
		if got := strings.Join(matching(t, load(t, name), "*", ""), " "); got != c[1] {
			t.Errorf("%s has %q, want %q", name, got, c[1])
		}
	}
}

func TestFaultsOfSheets(t *testing.T) {
	for text, want := range map[string]string{
		"web1,10.0.0.1\nweb2,10.0.0.2\n":          "h.csv:1: the table has no header",
		"Title\n\nname,Role,role\n":               "h.csv:3: two columns are named 'role'",
		"Title\n\nname,port\na,22\nb,ssh\n":       "h.csv:5: port must be a number",
		"name,role\na,\"web\nb,db\nc,db\n":        "h.csv:2: a quote is not closed",
		"name,role\na,\"x\ny\"\nb,web,db\n":       "h.csv:4: the row has more cells than the header",
		"name,ip,role\n,,web\n":                   "h.csv:2: the row has no name or address",
		"name,ip\na,10.0.0.1\na,10.0.0.2\n":       "h.csv:3: a is also on line 2, with other values",
		"name,ip\nweb[1:3],10.0.0.[1:2]\n":        "h.csv:2: 'web[1:3]' has a range of 2 addresses for 3 names",
		"name,ip\nweb 1,10.0.0.1\n":               "h.csv:2: a host's name, \"web 1\", must not hold a space",
		"name,ip\na,\"10.0.0.1, 10.0.0.2\"\n":     "h.csv:2: host, \"10.0.0.1, 10.0.0.2\", must not hold a space",
		"name,ip\n#REF!,10.0.0.1\n":               "h.csv:2: the column 'name' has the spreadsheet's error #REF!",
		"```\nweb1\n```\n":                        "h.csv:1: a host's name is ```; remove",
		"name,ip\na" + strings.Repeat(",", 20000): "h.csv:2: the row has more than 16384 cells",
		"name,ip,port\n":                          "lists no hosts",
		"name,a,b,c,d,e\nw[1:999999],1,2,3,4,5":   "h.csv:2: the inventory is too large",
	} {
		inFolder(t, files{"h.csv": text})
		if _, _, err := tryLoad(t, "h.csv"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

// Whatever a cell holds, it comes back as its grain, and no row is lost.
func TestCellsSurviveAnExport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		notes := rapid.SliceOfN(rapid.StringMatching(`x[a-z,;|"#\t\n =]{0,8}x`), 1, 4).Draw(t, "notes")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		rows := [][]string{{"Note", "Name", "Port"}}
		for i, note := range notes {
			rows = append(rows, []string{note, "web" + value.Str(i), "22"})
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		var got []string
		for row, err := range findSheet("h.csv", text.String()).Rows() {
			if got = append(got, row.Cells[0]); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, notes) {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzSheet(f *testing.F) {
	f.Add("Title\n\nname;ip\n\"a\" ;19\" b\n#\n\"open")
	f.Fuzz(func(t *testing.T, text string) {
		if s := findSheet("h.csv", text); s != nil {
			for row, err := range s.Rows() {
				if row.Line <= s.Line || (err == nil && !slices.ContainsFunc(row.Cells, func(cell string) bool { return cell != "" })) {
					t.Errorf("below the header on line %d: %+v", s.Line, row)
				}
			}
		}
	})
}

func TestSSHConfigAsInventory(t *testing.T) {
	dir := inFolder(t, files{
		"config":           "# ours\nUser=ops\nInclude conf.d/*\nHost web1 web2 !web3 db*\n  HostName %h.example.com\n  ProxyJump gate\nhost=gate gate.lan\n  HostName 192.0.2.1\nHost *\n  Port 2222\n",
		".ssh/config":      "Host *\n  Port 1\n  IdentityFile /key\n",
		".ssh/conf.d/more": "Host db1\n  Port 23\n",
	})
	t.Setenv("HOME", dir)
	inv, warnings, err := tryLoad(t, "config")
	if err != nil {
		t.Fatal(err)
	}
	wantValue(t, value.NewList(value.Strings(matching(t, inv, "*", "")), value.Strings(warnings)),
		"[['db1', 'gate', 'gate.lan', 'web1', 'web2'], ['config:7: gate.lan has the HostName of gate, so one machine is two hosts; leave one out of your targets']]")
	pool := sshexec.NewPool(sshexec.Options{})
	defer pool.Close()
	route, err := pool.Route(t.Context(), inv.Host("web2").Endpoint)
	want := sshexec.Route{User: "ops", Host: "web2.example.com", Port: 2222, Via: []string{"ops@192.0.2.1:2222"}, IdentityFiles: []string{"/key"}}
	if err != nil || !reflect.DeepEqual(route, want) {
		t.Errorf("got %+v, %v", route, err)
	}
}
