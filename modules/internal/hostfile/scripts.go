package hostfile

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	statFormatsScript = shell.Load(scripts, "stat_formats")
	statScript        = shell.Load(scripts, "stat")
	treeScript        = shell.Load(scripts, "tree")
	contentScript     = shell.Load(scripts, "content")
	hashScript        = shell.Load(scripts, "hash")
	reportScript      = shell.Load(scripts, "report")
	fillScript        = shell.Load(scripts, "fill")
	checkStagedScript = shell.Load(scripts, "check_staged")
	attributesScript  = shell.Load(scripts, "attributes")
	backupScript      = shell.Load(scripts, "backup")
	bareScript        = shell.Load(scripts, "bare")
	selinuxScript     = shell.Load(scripts, "selinux")
	makeDirsScript    = shell.Load(scripts, "make_dirs")
	inPlaceScript     = shell.Load(scripts, "in_place")
	overwriteScript   = shell.Load(scripts, "overwrite")
	appendScript      = shell.Load(scripts, "append")
	createScript      = shell.Load(scripts, "create")
	renameScript      = shell.Load(scripts, "rename")
)
