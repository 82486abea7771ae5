package lookup_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// calls holds what templates ask of the modules that are built on this package, and the answers as Python prints them.
var calls = [][2]string{
	{"salt.pillar.get('app:ports:1'), salt.pillar.get('no'), salt.pillar.get('no', None), salt.pillar.get('app|tls|on', delimiter='|')", "(443, '', None, True)"},
	{"salt.pillar.get('app:tls', {'on': false, 'cert': 'c'}, merge=True)", "{'on': True, 'cert': 'c'}"},
	{"salt.pillar.get('app:ports', [8, 80], True), salt.pillar.get('app:ports', {'a': 1}, True)", "([8, 80, 443], [80, 443])"},
	{"salt.pillar.item('tier', 'no', default=0), salt.pillar.keys('app'), salt.pillar.ls(), salt.pillar.raw('no')", "({'tier': 'gold', 'no': 0}, ['ports', 'tls'], ['app', 'tier', 'kernel'], {})"},
	{`salt.pillar.get('no', "''"), salt.grains.get('no', "''"), salt.pillar.item('no', default="''")`, `("''", "''", {'no': "''"})`},
	{"salt.pillar.obfuscate('app:ports')", "{'app:ports': ['<int>', '<int>']}"},
	{"salt.pillar.filter_by({'g*': {'a': 1}, 'all': {'a': 0, 'b': 0}}, 'tier', merge={'c': 3}, base='all')", "{'a': 1, 'b': 0, 'c': 3}"},
	{"salt.grains.filter_by({'web?': 1, 'other': nothing}, grain='id'), salt.grains.filter_by({'default': 2}, 'no'), salt.grains.filter_by({})", "(1, 2, None)"},
	{"salt.grains.get('kernel'), salt.grains.item('id'), salt.grains.has_value('no'), salt.grains.equals('id', 'web1'), 'os' in salt.grains.ls()", "('Linux', {'id': 'web1'}, False, True, True)"},
	{"salt.config.get('kernel'), salt.config.get('kernel', omit_grains=True), salt.config.get('app:tls', merge='recurse'), salt.config.get('no', 1)", "('Linux', 'mine', {'on': True}, 1)"},
	{"salt.config.option('tier'), salt.config.option('no'), salt.config.option('ti*', wildcard=True), salt.config.get('test')", "('gold', '', {'tier': 'gold'}, False)"},
	{"salt.defaults.merge(mine, {'a': {'c': 2}}) and mine", "{'a': {'b': 1, 'c': 2}}"},
	{"salt.defaults.update({'x': {'l': [2]}}, {'l': [1], 'k': 0}), salt.defaults.get('formula:port')", "({'x': {'l': [1, 2], 'k': 0}}, 22)"},
	{"salt.slsutil.merge({'a': [1]}, {'a': [2]}, merge_lists=True), salt.slsutil.merge_all([{'a': {'b': 1}}, {'a': {'c': 2}}], 'overwrite')", "({'a': [1, 2]}, {'a': {'c': 2}})"},
	{"salt.slsutil.serialize('yaml', {'b': [1], 'a': 'no'}), salt.slsutil.deserialize('json', '[1]'), salt.slsutil.boolstr(0)", `("a: 'no'\nb: [1]", [1], 'false')`},
	{"salt.slsutil.renderer(string='a: 0{{ x }}', x=10), salt.slsutil.findup('formula/deep', 'defaults.yaml'), salt.slsutil.dir_exists('formula/init.sls')", "({'a': 10}, 'formula/defaults.yaml', False)"},
	{"salt.slsutil.banner(width=11, title='Hi', text='one two six').splitlines()", "['###########', '#         #', '#    Hi   #', '#         #', '# one two #', '# six     #', '###########']"},
	{"salt.cp.list_states(), salt.cp.list_master_dirs(prefix='formula/'), salt.cp.get_file_str('salt://formula/defaults.yaml')", `(['formula', 'formula.deep.a', 'main'], ['formula', 'formula/deep'], 'port: 22')`},
	{"salt.match.compound('web* and I@tier:gold'), salt.match.grain('kernel:Hurd'), salt.match.filter_by({'db*': 1, 'web*': 2}), salt.match.search_by({'k': ['web1']})", "(True, False, 2, ['k'])"},
	{"'127.0.0.1' in salt.network.ip_addrs(), salt.network.ipaddrs(include_loopback=True, cidr='127.0.0.1'), salt.network.in_subnet('127.0.0.0/8')", "(False, ['127.0.0.1'], False)"},
	{"salt.network.calc_net('10.1.2.3', '255.255.0.0'), salt.network.ip_in_subnet('10.1.2.3', '10.2.0.0/16')", "('10.1.0.0/16', False)"},
	{"salt.environ.has_value('PATH'), salt.environ.get('NO_SUCH_NAME', 1), salt.environ.item('NO_SUCH_NAME')", "(True, 1, {'NO_SUCH_NAME': ''})"},
	{"salt.random.seed(60), salt.random.rand_int(1, 60, seed=42), salt.random.get_str(3, chars='x'), salt.random.get_str() | length", "(52, 41, 'xxx', 20)"},
	{"salt.hashutil.md5_digest('a'), salt.hashutil.base64_encodestring('a'), salt.hashutil.base64_b64decode('YQ==')", `('0cc175b9c0f1b6a831c399e269772661', 'YQ==\n', 'a')`},
	{"salt.pillar.items().tier, salt.pillar.get('app:ports:5', 'far'), salt.pillar.get('tier:deeper', 0)", "('gold', 'far', 0)"},
	{"salt.grains.get('no:such', []), salt.grains.items().id, salt.grains.filter_by({'Linux': {'a': {'b': 1}}}, 'kernel', merge={'a': {'c': 2}})", "([], 'web1', {'a': {'b': 1, 'c': 2}})"},
	{"salt.config.get('app:ports:0'), salt.config.get('id'), salt.config.get('app|tls', delimiter='|')", "(80, 'web1', {'on': True})"},
	{"salt.defaults.merge({'a': [1], 'b': 1}, {'a': [2]}, merge_lists=True, in_place=False), salt.defaults.deepcopy({'a': [1]})", "({'a': [1, 2], 'b': 1}, {'a': [1]})"},
	{"salt.slsutil.update({'a': {'b': 1}}, {'a': {'c': 2}}), salt.slsutil.update({'a': {'b': 1}}, {'a': {'c': 2}}, recursive_update=False)", "({'a': {'b': 1, 'c': 2}}, {'a': {'c': 2}})"},
	{"salt.slsutil.file_exists('formula/init.sls'), salt.slsutil.path_exists('formula/deep'), salt.slsutil.path_exists('none')", "(True, True, False)"},
	{"salt.slsutil.serialize('json', {'b': none, 'a': 1.0}), salt.slsutil.deserialize('yaml', 'a: [on, 010]')", `('{"b": null, "a": 1.0}', {'a': [True, 8]})`},
	{"salt.cp.list_master(prefix='formula/deep')", "['formula/deep/a.sls']"},
	{"salt.match.glob('w?b*'), salt.match.pcre('eb1'), salt.match.list('db1,web1'), salt.match.grain_pcre('kernel:Lin.*')", "(True, False, True, True)"},
	{"salt.match.pillar('app:ports:443'), salt.match.pillar_pcre('tier:^g'), salt.match.ipcidr('127.0.0.0/8'), salt.match.ipcidr('203.0.113.0/24')", "(True, True, True, False)"},
	{"salt.network.interface_ip('lo'), salt.network.ip_addrs('lo', True), salt.network.calc_net('10.1.2.3/30'), salt.network.ip_in_subnet('fd00::1', 'fd00::/8')", "('127.0.0.1', ['127.0.0.1'], '10.1.2.0/30', True)"},
	{"'PATH' in salt.environ.items(), salt.environ.has_value('PATH', 'no such path')", "(True, False)"},
	{"salt.random.hash('a', 'md5'), salt.random.str_encode('a'), salt.random.rand_int(3, 3)", "('0cc175b9c0f1b6a831c399e269772661', 'YQ==', 3)"},
	{"salt.hashutil.sha256_digest('a')[:8], salt.hashutil.sha512_digest('a')[:8], salt.hashutil.digest('a', 'sha256')[:8]", "('ca978112', '1f40fc92', 'ca978112')"},
	{`salt.hashutil.base64_b64encode('ü'), salt.hashutil.base64_decodestring('YQ==\n'), salt.hashutil.hmac_compute('a', 'signing-key')[:8] == '9e06992b', salt.hashutil.hmac_signature('a', 'signing-key', 'YQ==')`, "('w7w=', 'a', True, False)"},
	{"salt.log.info('not shown'), salt.log.error('b'), salt.log.critical('c')", "(True, True, True)"},
	{"salt.log.warning('look here'), salt.log.debug('not shown')", "(True, True)"},
}

func TestFunctionsThatTemplatesCall(t *testing.T) {
	p := plantest.New(t, testenv.Embedded(t, testenv.Options{Hosts: 1}))
	p.Write("pillar/top.yaml", "base: {'*': [app]}")
	p.Write("pillar/app.yaml", "app: {ports: [80, 443], tls: {'on': true}}\ntier: gold\nkernel: mine")
	p.Write("formula/defaults.yaml", "port: 22")
	p.Write("formula/init.sls", "")
	p.Write("formula/deep/a.sls", "")
	text := "{% set mine = {'a': {'b': 1}} %}\nanswers:\n  test.nop:\n"
	for i, call := range calls {
		text += "    - a" + value.Str(i) + ": {{ (" + call[0] + ") | string | json }}\n"
	}
	p.Write("main.sls", text)
	result := p.Plan("exec", "web1", "state.show_sls", "main", "--out", "json")
	shown, err := value.ParseJSON([]byte(result.Stdout))
	if err != nil || result.Status != 0 {
		t.Fatal(result)
	}
	for i, call := range calls {
		if got, _ := value.Traverse(shown, "web1:answers:test:a"+value.Str(i), ":"); got != call[1] {
			t.Errorf("%s\n got %v\nwant %s", call[0], got, call[1])
		}
	}
	if !strings.Contains(result.Stderr, "look here") || strings.Contains(result.Stderr, "not shown") {
		t.Errorf("the log gave: %s", result.Stderr)
	}
}
