package signature

import (
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// unsupported describes arguments that Salt's states have and ours lack.
type unsupported struct {
	states, arguments string // separated by spaces; states may be globs
	// idle holds the values that ask for what is done anyway. Without it, those that are false or empty do.
	idle   []value.Value
	reason string
}

var unsupportedArguments = []unsupported{
	{"service.*", "provider", []value.Value{"service", "systemd", "systemd_service", "debian_service", "rh_service", "gentoo_service"}, hostsTools},
	{"pkg.* pkgrepo.*", "provider", []value.Value{"apt", "aptpkg", "yum", "yumpkg", "zypper", "zypperpkg", "apk", "apkpkg", "pacman", "pacmanpkg"}, hostsTools},
	{"user.* group.*", "provider", []value.Value{"useradd", "groupadd"}, hostsTools},
	{"*", "runas_password", nil, "it is for Windows"},
	{"archive.extracted", "password", nil, "encrypted archives cannot be read"},
	{"archive.extracted", "extract_perms", []value.Value{true}, "members always get the permissions that the archive has for them"},
	{"archive.extracted file.managed", "signature source_hash_sig signed_by_any signed_by_all keyring gnupghome", nil, "signatures are not checked; give a source_hash"},
	{"cmd.run cmd.wait", "root", nil, "put chroot in the command"},
	{"cmd.run cmd.wait", "encoded_cmd", nil, "it is for PowerShell"},
	{"cmd.run cmd.wait cmd.script cmd.wait_script", "output_encoding", nil, "output is always read as UTF-8"},
	{"docker_container.running", "send_signal", nil, "give the signal as watch_action"},
	{"docker_container.running docker_container.run", "isolation", nil, "it is for Windows"},
	{"docker_container.running docker_container.run", "lxc_conf", nil, "Docker has dropped that option"},
	{"docker_network.present", "ingress", nil, "swarms are not managed"},
	{"docker_network.present", "scope", []value.Value{"local"}, "swarms are not managed"},
	{"docker_image.present", "sls pillar pillarenv", nil, "images are not built from states; give build a folder with a Dockerfile"},
	{"docker_image.present", "base", []value.Value{"opensuse/python"}, "images are not built from states; give build a folder with a Dockerfile"},
	{"x509.certificate_managed", "copypath prepend_cn", nil, "no second copy is kept; make one with file.copy"},
	{"x509.certificate_managed x509.private_key_managed", "pkcs12_passphrase pkcs12_encryption_compat pkcs12_friendlyname", nil, "PKCS #12 files are not written"},
	{"file.retention_schedule", "timezone", []value.Value{"None"}, "Salt takes only a Python object there"},
	{"file.serialize", "deserializer_opts", nil, "the existing file is always read by the plain rules of its format"},
	{httpStates, "test_url", nil, "a test run has no address of its own"},
	{httpStates, "data_file data_render data_renderer header_file header_render header_renderer template_dict", nil, "give data and header_dict, and let the state file's Jinja fill them"},
	{httpStates, "cookies cookie_jar cookie_format persist_session session_cookie_jar", nil, "no cookies are kept; send one in header_dict"},
	{httpStates, "formdata formdata_fieldname formdata_filename", nil, "multipart forms cannot be sent"},
	{httpStates, "text_out headers_out decode_out", nil, "the answer is not written to a file; file.managed can fetch a URL"},
	{httpStates, "auth", nil, "give username and password"},
	{httpStates, "port", []value.Value{80}, "put the port in the URL"},
	{"pip.installed virtualenv.managed", "use_wheel no_use_wheel process_dependency_links", nil, pipDropped},
	{"pip.installed", "repo mirrors build download no_install no_download allow_all_external allow_external allow_unverified", nil, pipDropped},
	{"virtualenv.managed", "pip_download", nil, pipDropped},
	{"pip.removed", "requirements", nil, "name each package in a state of its own"},
	{"pkg.installed", "pkg_verify verify_options ignore_types", nil, "the files of an installed package are not verified"},
	{"pkg.installed pkg.latest", "debconf", nil, "set the answers in a state before this one"},
	{"pkg.installed pkg.latest pkg.uptodate", "diff_attr", nil, "changes hold only versions"},
	{"pkg.installed pkg.latest pkg.removed pkg.purged pkg.uptodate", "root", nil, "only the running system's packages are managed"},
	{"pkg.installed pkg.latest pkg.removed pkg.purged", "inclusion_detection", nil, "only packages are managed, not zypper's patterns or products"},
	{"pkg.installed pkg.latest pkg.uptodate", "allowvendorchange ignore_repo_failure", nil, hostSettings},
	{"pkg.installed pkg.latest pkg.uptodate", "novendorchange", []value.Value{true}, hostSettings},
	{"pkg.uptodate", "obsoletes", []value.Value{true}, hostSettings},
	{"pkg.uptodate", "minimal", nil, "packages go to their newest versions"},
	{"pkg.uptodate", "dryrun", nil, "use --test"},
	{"pkg.installed pkg.latest", "report_reboot_exit_codes", []value.Value{true}, "it is for Windows"},
	{"pkg.installed", "with_origin", nil, "it is for FreeBSD"},
	{"pkgrepo.managed pkgrepo.absent", "copr", nil, "manage the project's repository by its ID and baseurl"},
	{"pkgrepo.managed pkgrepo.absent", "ppa_auth", nil, "give the private archive's whole deb line"},
	{"pkgrepo.managed", "consolidate", nil, "other entries are never merged into this one"},
	{"pkgrepo.absent", "keyid_ppa", nil, "Launchpad is not asked for the key; give keyid"},
}

const (
	httpStates   = "http.query http.wait_for_successful_query"
	hostsTools   = "the host's own tools are always used"
	pipDropped   = "pip has dropped that option"
	hostSettings = "the package manager's own configuration decides that"
)

// Unsupported reports whether a state lacks an argument that Salt's has, and why. There is no
// reason if the value asks for nothing, as None and Salt's default do: the argument can then be dropped.
func Unsupported(s *Signature, name string, v value.Value) (reason string, lacks bool) {
	if s.Declares(name) || slices.Contains(s.Ignores, name) {
		return "", false
	}
	for _, u := range unsupportedArguments {
		if !u.covers(s.Name, name) {
			continue
		}
		if v == nil || slices.Contains(u.idle, v) || (u.idle == nil && !value.Truth(v)) {
			return "", true
		}
		return "Salt's argument '" + name + "' of " + s.Name + " is not supported: " + u.reason, true
	}
	return "", false
}

func (u unsupported) covers(state, argument string) bool {
	return slices.Contains(strings.Fields(u.arguments), argument) && slices.ContainsFunc(strings.Fields(u.states), func(glob string) bool {
		matches, _ := path.Match(glob, state)
		return matches
	})
}
