package saltconfig

import (
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// A gap is a setting that changes what Salt does with a tree.
type gap struct {
	// usual holds the values that ask for what plan does anyway. Without it, those that are false or empty do.
	usual  []value.Value
	advice string
}

const (
	sayPerCommand = "give it on the command line, as a word such as saltenv=dev"
	noEvents      = "nothing runs between jobs; call plan from cron, or from your CI"
)

var gaps = map[string]gap{
	"ext_pillar":                     {advice: "that pillar is missing; give it by --pillar-command, by --pillar-root git+URL@REV, or by a module in _pillar of a root"},
	"master_tops":                    {advice: "only the top file gives hosts their states"},
	"state_top":                      {[]value.Value{"top.sls"}, "use 'plan exec TARGET state.top FILE'"},
	"state_top_saltenv":              {[]value.Value{nil, "base"}, sayPerCommand},
	"top_file_merging_strategy":      {[]value.Value{"merge"}, "top files are merged as by 'merge'"},
	"env_order":                      {advice: "environments count in the order of their roots"},
	"saltenv":                        {advice: sayPerCommand},
	"environment":                    {advice: sayPerCommand},
	"pillarenv":                      {advice: sayPerCommand},
	"pillarenv_from_saltenv":         {advice: sayPerCommand},
	"pillar_source_merging_strategy": {[]value.Value{"smart", "recurse"}, "maps are merged key by key"},
	"pillar_includes_override_sls":   {advice: "a pillar file wins over those that it includes"},
	"pillar_opts":                    {advice: "pillar has no key 'master'"},
	"pillar_raise_on_missing":        {advice: "pillar.get gives its default for a missing key"},
	"decrypt_pillar":                 {advice: "only files with gpg in their first line are decrypted"},
	"renderer":                       {[]value.Value{"jinja|yaml", "yaml_jinja"}, "name another renderer in the first line of each file"},
	"allow_undefined":                {advice: "an undefined name is an error"},
	"failhard":                       {advice: "put failhard on the states that need it"},
	"state_aggregate":                {advice: "pass --aggregate"},
	"state_auto_order":               {[]value.Value{true}, "states run in the order written"},
	"state_output":                   {[]value.Value{"full"}, "pass --state-output"},
	"state_verbose":                  {[]value.Value{true}, "pass --state-verbose"},
	"test":                           {advice: "runs are real unless you pass --test"},
	"file_ignore_glob":               {advice: "all files of the roots are served"},
	"file_ignore_regex":              {advice: "all files of the roots are served"},
	"gitfs_remotes":                  {advice: "fileserver_backend does not name gitfs"},
	"file_roots":                     {advice: "fileserver_backend does not name roots"},
	"roster":                         {[]value.Value{"flat"}, "pass -i with a roster, an Ansible inventory or a script"},
	"ssh_passwd":                     {advice: "put it in the roster"},
	"reactor":                        {advice: noEvents},
	"engines":                        {advice: noEvents},
	"schedule":                       {advice: noEvents},
	"extension_modules":              {advice: "put its folders in a root, as _modules, _pillar and _runners"},
	"grains":                         {advice: "put them in the roster"},
	"module_dirs":                    {advice: "put the modules in _modules of a root"},
	"runner_dirs":                    {advice: "put the runners in _runners of a root"},
	"publisher_acl":                  {advice: "whoever can log in to a host can run anything there"},
	"external_auth":                  {advice: "whoever can log in to a host can run anything there"},
}

// reportLeft names each setting that was not taken. It never shows a value, which may be a password.
func (r *reader) reportLeft() {
	var others []string
	for key, v := range r.left.All() {
		gap, matters := gaps[value.Str(key)]
		isUsual := gap.usual == nil && !value.Truth(v)
		for _, usual := range gap.usual {
			isUsual = isUsual || value.Equal(usual, v)
		}
		if !matters {
			others = append(others, value.Str(key))
		} else if !isUsual {
			r.warn(r.left.KeyOrigin(key), "%s is not honoured: %s", key, gap.advice)
		}
	}
	if len(others) > 0 {
		r.warn(value.Origin{}, "these settings have no effect on plan: %s", strings.Join(others, ", "))
	}
}
