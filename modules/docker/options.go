package docker

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

// containerOptions are Salt's arguments for a new container. Those with the tag "flag" are passed on as that option of "docker create".
type containerOptions struct {
	Image           string                `salt:"image,required" help:"The image. It is pulled if the host lacks it."`
	Command         commandLine           `salt:"command,alias=cmd" help:"The command, as a text or a list of words."`
	Entrypoint      commandLine           `salt:"entrypoint" help:"What runs the command."`
	Environment     pairs                 `salt:"environment,alias=env,credentials" help:"Variables. They are in no process's arguments."`
	Networks        attachments           `salt:"networks" help:"All the networks to be in, each perhaps with aliases, links, ipv4_address or ipv6_address."`
	NetworkMode     string                `salt:"network_mode" help:"Such as host, none or a network's name."`
	NetworkDisabled bool                  `salt:"network_disabled" help:"Have no network."`
	AutoRemove      bool                  `salt:"auto_remove,alias=rm" flag:"rm" help:"Remove it when it exits."`
	Binds           items                 `salt:"binds" flag:"volume" help:"Folders or volumes to mount, as source:target[:ro]."`
	BlkioWeight     string                `salt:"blkio_weight" flag:"blkio-weight" help:"Its share of disk time."`
	BlkioDevices    items                 `salt:"blkio_weight_device" flag:"blkio-weight-device" help:"The same for single devices, as path:weight."`
	CapAdd          items                 `salt:"cap_add" flag:"cap-add" help:"Capabilities to add."`
	CapDrop         items                 `salt:"cap_drop" flag:"cap-drop" help:"Capabilities to drop."`
	CgroupParent    string                `salt:"cgroup_parent" flag:"cgroup-parent" help:"The control group above its own."`
	CPUs            string                `salt:"cpuset_cpus,alias=cpuset" flag:"cpuset-cpus" help:"The processors that it may use."`
	MemoryNodes     string                `salt:"cpuset_mems" flag:"cpuset-mems" help:"The memory nodes that it may use."`
	CPUPeriod       string                `salt:"cpu_period" flag:"cpu-period" help:"The scheduler's period, in microseconds."`
	CPUQuota        string                `salt:"cpu_quota" flag:"cpu-quota" help:"Its processor time in each period."`
	CPUShares       string                `salt:"cpu_shares" flag:"cpu-shares" help:"Its share of processor time."`
	Devices         items                 `salt:"devices" flag:"device" help:"The host's devices that it gets."`
	ReadBPS         items                 `salt:"device_read_bps" flag:"device-read-bps" help:"Limits on bytes read, as path:rate."`
	ReadIOPS        items                 `salt:"device_read_iops" flag:"device-read-iops" help:"Limits on reads, as path:rate."`
	WriteBPS        items                 `salt:"device_write_bps" flag:"device-write-bps" help:"Limits on bytes written, as path:rate."`
	WriteIOPS       items                 `salt:"device_write_iops" flag:"device-write-iops" help:"Limits on writes, as path:rate."`
	DNS             items                 `salt:"dns" flag:"dns" help:"Name servers."`
	DNSOptions      items                 `salt:"dns_opt,alias=dns_option" flag:"dns-option" help:"Options of its resolv.conf."`
	DNSSearch       items                 `salt:"dns_search" flag:"dns-search" help:"Domains to search."`
	DomainName      string                `salt:"domainname" flag:"domainname" help:"Its domain."`
	ExtraHosts      items                 `salt:"extra_hosts" flag:"add-host" help:"Lines of its /etc/hosts, as name:address."`
	Groups          items                 `salt:"group_add" flag:"group-add" help:"Further groups of its user."`
	HealthCheck     healthCheck           `salt:"healthcheck" help:"A map of test, retries, and interval, timeout and start_period in nanoseconds. The test needs sh in the image."`
	Hostname        string                `salt:"hostname" flag:"hostname" help:"Its host name."`
	Init            bool                  `salt:"init" flag:"init" help:"Run the command under an init process."`
	Interactive     bool                  `salt:"stdin_open,alias=interactive" flag:"interactive" help:"Keep its input open."`
	IPC             string                `salt:"ipc_mode,alias=ipc" flag:"ipc" help:"Its IPC namespace."`
	Labels          pairs                 `salt:"labels,alias=label" flag:"label" help:"Labels."`
	Links           items                 `salt:"links" flag:"link" help:"Containers to link to, as name:alias."`
	LogConfig       logConfig             `salt:"log_config" help:"log_driver and log_opt in one map, as type and config."`
	LogDriver       string                `salt:"log_driver" flag:"log-driver" help:"Where its output goes."`
	LogOptions      pairs                 `salt:"log_opt" flag:"log-opt" help:"Options of that driver."`
	MAC             string                `salt:"mac_address" flag:"mac-address" help:"Its MAC address."`
	Memory          string                `salt:"mem_limit,alias=memory" flag:"memory" help:"A limit on memory, such as 512m."`
	MemoryReserved  string                `salt:"mem_reservation" flag:"memory-reservation" help:"A soft limit on memory."`
	Swappiness      string                `salt:"mem_swappiness" flag:"memory-swappiness" help:"From 0 to 100."`
	MemorySwap      string                `salt:"memswap_limit,alias=memory_swap" flag:"memory-swap" help:"A limit on memory and swap together."`
	NoOOMKill       bool                  `salt:"oom_kill_disable" flag:"oom-kill-disable" help:"Do not kill it when it is out of memory."`
	OOMScore        string                `salt:"oom_score_adj" flag:"oom-score-adj" help:"From -1000 to 1000."`
	PID             string                `salt:"pid_mode" flag:"pid" help:"Its process namespace."`
	PIDsLimit       string                `salt:"pids_limit" flag:"pids-limit" help:"A limit on processes."`
	PortBindings    portBindings          `salt:"port_bindings,alias=publish" flag:"publish" help:"Ports to publish, as [address:]host_port:port[/udp]."`
	Ports           items                 `salt:"ports,alias=expose" flag:"expose" help:"Ports to expose."`
	Privileged      bool                  `salt:"privileged" flag:"privileged" help:"Give it all of root's powers."`
	PublishAll      bool                  `salt:"publish_all_ports,alias=publish_all" flag:"publish-all" help:"Publish all exposed ports."`
	ReadOnly        bool                  `salt:"read_only" flag:"read-only" help:"Make its root read-only."`
	Restart         restartPolicy         `salt:"restart_policy,alias=restart" flag:"restart" help:"Such as always, unless-stopped or on-failure:5."`
	Runtime         string                `salt:"runtime" flag:"runtime" help:"The OCI runtime."`
	Security        items                 `salt:"security_opt,alias=security_opts" flag:"security-opt" help:"Options for SELinux, AppArmor and seccomp."`
	SharedMemory    string                `salt:"shm_size" flag:"shm-size" help:"The size of its /dev/shm."`
	StopSignal      string                `salt:"stop_signal" flag:"stop-signal" help:"The signal that stops it."`
	StopTimeout     signature.SecondsText `salt:"stop_timeout" flag:"stop-timeout" help:"The seconds that it gets to stop."`
	Storage         pairs                 `salt:"storage_opt" flag:"storage-opt" help:"Options of the storage driver."`
	Sysctls         pairs                 `salt:"sysctls,alias=sysctl" flag:"sysctl" help:"Kernel settings."`
	Tmpfs           items                 `salt:"tmpfs" flag:"tmpfs" help:"Folders in memory, each perhaps with mount options."`
	TTY             bool                  `salt:"tty" flag:"tty" help:"Give it a terminal."`
	Ulimits         pairs                 `salt:"ulimits,alias=ulimit" flag:"ulimit" help:"Limits, as name=soft[:hard]."`
	User            string                `salt:"user" flag:"user" help:"The user to run as."`
	UserNamespace   string                `salt:"userns_mode,alias=user_ns_mode" flag:"userns" help:"Its user namespace."`
	UTS             string                `salt:"uts_mode" flag:"uts" help:"Its namespace for the host name."`
	VolumeDriver    string                `salt:"volume_driver" flag:"volume-driver" help:"The driver of its new volumes."`
	Volumes         items                 `salt:"volumes,alias=volume" flag:"volume" help:"Folders that get a volume of their own."`
	VolumesFrom     items                 `salt:"volumes_from" flag:"volumes-from" help:"Containers whose volumes it gets."`
	WorkingDir      string                `salt:"working_dir,alias=workdir" flag:"workdir" help:"The folder to start in."`
	Detach          bool                  `salt:"detach" help:"Accepted; a container never stays attached."`
}

var (
	variable = regexp.MustCompile(`^[^\s#=][^\s=]*=`)
	// A value of several lines goes through the client's own environment, so its name must be one that sh takes.
	shellVariable = regexp.MustCompile(`^[A-Za-z_]\w*=`)
)

func isOneLine(text string) bool { return !strings.ContainsAny(text, "\r\n") }

func (o containerOptions) check() error {
	for _, pair := range o.Environment {
		if !variable.MatchString(pair) || (!isOneLine(pair) && !shellVariable.MatchString(pair)) {
			return errors.New("each entry of environment must be a name and a value")
		}
	}
	if options, rest := o.arguments(); strings.ContainsRune(strings.Join(slices.Concat[[]string](options, rest, o.Environment), ""), 0) {
		return errors.New("a container's settings cannot hold a NUL byte")
	}
	for _, a := range o.Networks {
		if err := hostcmd.Word("a network's name", a.network); err != nil {
			return err
		}
	}
	return hostcmd.Word("image", o.Image)
}

// arguments returns the options of "create", and the words after the image. They leave out the variables, and the networks that can be joined later.
func (o containerOptions) arguments() (options, rest []string) {
	options, rest = slices.Concat[[]string](flagsOf(o), o.HealthCheck, o.LogConfig), o.Command
	if o.NetworkDisabled {
		options = append(options, "--network=none")
	} else if o.NetworkMode != "" && len(o.Networks) == 0 {
		options = append(options, "--network="+o.NetworkMode)
	}
	if o.Entrypoint != nil {
		// The option takes one word, so the others go before the command.
		words := append(slices.Clone(o.Entrypoint), client.If(len(o.Entrypoint) == 0, "")...)
		options, rest = append(options, "--entrypoint="+words[0]), slices.Concat(words[1:], rest)
	}
	return options, rest
}

// digestLabel tells, without a trial container to compare with, that a container was made from the same arguments.
const digestLabel = "sshplan.arguments"

func (o containerOptions) digest() string {
	options, rest := o.arguments()
	slices.SortStableFunc(options, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) }) // whatever the order of the fields
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{options, rest, o.Environment})))
}

// functions defines the sh functions "create NAME", which prints the new container's ID, and "connect ID".
func (o containerOptions) functions() string {
	options, rest := o.arguments()
	options = append(options, "--label="+digestLabel+"="+o.digest(), "--env-file=/dev/stdin")
	var lines, exports, connect string
	for _, pair := range o.Environment {
		if isOneLine(pair) {
			lines += pair + "\n"
		} else {
			exports, options = exports+"export "+shell.Quote(pair)+"; ", append(options, "--env="+keyOf(pair))
		}
	}
	for i, a := range o.Networks {
		if i == 0 {
			options = slices.Concat(options, []string{"--network=" + a.network}, a.flags("--network-alias"))
		} else {
			connect += "engine network connect " + shell.Join(append(a.flags("--alias"), a.network)...) + ` "$1" || return` + "\n"
		}
	}
	create := shell.Printf([]byte(lines)) + " | (" + exports + `engine create --name "$1" ` + shell.Join(slices.Concat(options, []string{"--", o.Image}, rest)...) + ")"
	return shell.Function("create", create) + shell.Function("connect", connect)
}
