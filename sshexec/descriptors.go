package sshexec

const (
	// A proxy command or an ssh command takes four files, so this leaves half of 1,024 to hosts at work.
	defaultMaxIdle = 128
	// Files that are not a host's: the journal, state files, the agent.
	reservedFiles = 24
)

func idleLimit() int { return min(defaultMaxIdle, max(1, fileLimit()/8)) }

// MaxHosts returns how many hosts can be at work at once within this process's
// limit on open files. Those with an SSHCommand take more.
func MaxHosts(withSSHCommand bool) int {
	perLink := 1
	if withSSHCommand {
		perLink = 4
	}
	// One more for a file that is being uploaded.
	return max(1, (fileLimit()-reservedFiles-idleLimit()*perLink)/(perLink+1))
}
