package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// clusterName names one of the clusters that Debian's postgresql-common keeps.
type clusterName struct {
	Version string `salt:"version,required" help:"PostgreSQL's major version, such as 17."`
	Name    string `salt:"name" default:"main" help:"The cluster's name."`
}

func (n clusterName) Validate() error {
	return errors.Join(client.Operand("version", n.Version), client.Operand("the cluster's name", n.Name))
}

func (n clusterName) id() string { return n.Version + "/" + n.Name }

var clusterLine = regexp.MustCompile(`^(\S+) +(\S+) +(\d+) +(\S+) +(\S+) +(.+?) +(\S+)$`)

func listClusters(ctx context.Context, c *modules.Call) (*modules.Map, error) {
	text, err := client.Read(ctx, c, modules.Probe{Name: "postgres.clusters", Script: client.Command("pg_lsclusters", "--no-header")})
	clusters := modules.MapOf()
	for _, line := range hostcmd.Lines(text) {
		fields := clusterLine.FindStringSubmatch(line)
		if fields == nil {
			return nil, fmt.Errorf("Cannot read this line of pg_lsclusters: %s", line)
		}
		port, _ := strconv.Atoi(fields[3]) // they are digits
		clusters.Set(fields[1]+"/"+fields[2], modules.MapOf("port", port, "status", fields[4], "user", fields[5], "datadir", fields[6], "log", fields[7]))
	}
	return clusters, err
}

type clusterArgs struct {
	clusterName
	Port        string `salt:"port" help:"Its port. The default is the next free one."`
	Locale      string `salt:"locale" help:"Its locale."`
	Encoding    string `salt:"encoding" help:"Its character set."`
	DataDir     string `salt:"datadir" help:"Its folder."`
	GroupAccess bool   `salt:"allow_group_access" help:"Let the owner's group read its files."`
	Checksums   bool   `salt:"data_checksums" help:"Keep checksums of its pages."`
	WALSegment  string `salt:"wal_segsize" help:"The size of a WAL segment, in megabytes."`
}

func clusterPresent(ctx context.Context, c *modules.Call, a clusterArgs) (modules.Decision, error) {
	clusters, err := listClusters(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if found, exists := clusters.Get(a.id()); exists {
		port, _ := value.Traverse(found, "port", ":")
		dir, _ := value.Traverse(found, "datadir", ":")
		if differs(a.Port, value.Str(port)) || (a.DataDir != "" && path.Clean(a.DataDir) != path.Clean(value.Str(dir))) {
			return modules.Decision{}, fmt.Errorf("Cluster %s has wrong parameters which couldn't be changed on fly. Its port is %v, and its datadir %v.", a.id(), port, dir)
		}
		return decide.Settled("Cluster %s is already present", a.id())
	}
	words := slices.Concat(client.Options("--port", a.Port, "--locale", a.Locale, "--encoding", a.Encoding, "--datadir", a.DataDir), []string{a.Version, a.Name, "--"},
		client.If(a.GroupAccess, "--allow-group-access"), client.If(a.Checksums, "--data-checksums"), client.Options("--wal-segsize", a.WALSegment))
	return decide.Pending(decide.Outcome(nil, "Cluster %s is set to be created", a.id()),
		decide.Outcome(modules.MapOf(a.id(), "Present"), "The cluster %s has been created", a.id()), func(ctx context.Context) error {
			_, err := client.Run(ctx, c, modules.Action{Name: "createcluster", Script: client.Command("pg_createcluster", words...)}, "Failed to create cluster "+a.id())
			return err
		})
}

func (n clusterName) absent(ctx context.Context, c *modules.Call, stop bool) (modules.Decision, error) {
	clusters, err := listClusters(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if !clusters.Has(n.id()) {
		return decide.Settled("Cluster %s is not present, so it cannot be removed", n.id())
	}
	script := client.Command("pg_dropcluster", append(client.If(stop, "--stop"), n.Version, n.Name)...)
	return decide.Pending(decide.Outcome(nil, "Cluster %s is set to be removed", n.id()),
		decide.Outcome(modules.MapOf(n.Name, "Absent"), "Cluster %s has been removed", n.id()), func(ctx context.Context) error {
			_, err := client.Run(ctx, c, modules.Action{Name: "dropcluster", Script: script}, "Failed to remove cluster "+n.id())
			return err
		})
}

type dataDir struct {
	Path string `salt:"name,required" help:"The data directory."`
}

func (d dataDir) exists(ctx context.Context, c *modules.Call) (bool, error) {
	answers, err := c.Host.Look(ctx, hostfile.Stat(d.Path+"/PG_VERSION"))
	if err != nil {
		return false, err
	}
	info, err := hostfile.ParseStat(answers[0])
	return info.IsFile(), err
}

type initArgs struct {
	dataDir
	Auth      string `salt:"auth" default:"password" help:"The method of authentication in pg_hba.conf."`
	User      string `salt:"user" help:"The superuser's name. The default is runas."`
	Password  string `salt:"password,secret" help:"The superuser's password."`
	Encoding  string `salt:"encoding" default:"UTF8" help:"The default character set."`
	Locale    string `salt:"locale" help:"The default locale."`
	WALDir    string `salt:"waldir" help:"A folder for the write-ahead log."`
	Checksums bool   `salt:"checksums" help:"Keep checksums of pages."`
	RunAs     string `salt:"runas" default:"postgres" help:"The system user that owns the files."`
}

func (a initArgs) Validate() error {
	if decide.OneLine("password", a.Password, "") != nil {
		return errors.New("initdb takes no password with a line break or another control character")
	}
	return client.Operand("the data directory", a.Path)
}

func initPresent(ctx context.Context, c *modules.Call, a initArgs) (modules.Decision, error) {
	subject, binDir := "Postgres data directory "+a.Path, ""
	if exists, err := a.exists(ctx, c); exists || err != nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "%s is already present", subject)}, err
	}
	if err := client.Defaults(ctx, c, map[string]*string{"postgres.bins_dir": &binDir}); err != nil {
		return modules.Decision{}, err
	}
	words := slices.Concat(client.Options("--pgdata", a.Path, "--username", cmp.Or(a.User, a.RunAs), "--auth", a.Auth, "--encoding", a.Encoding, "--locale", a.Locale, "-X", a.WALDir),
		client.If(a.Checksums, "--data-checksums"), client.If(a.Password != "", "--pwfile=/dev/stdin"))
	script := extendPath(binDir) + client.Need("initdb") + shell.Printf([]byte(a.Password+"\n")) + " | initdb " + shell.Join(words...)
	return decide.Pending(decide.Outcome(nil, "%s is set to be initialized", subject),
		decide.Outcome(modules.MapOf(a.Path, "Present"), "%s has been initialized", subject), func(ctx context.Context) error {
			_, err := client.Run(ctx, c, modules.Action{Name: "initdb", Script: runas.Script(runas.Options{User: a.RunAs}, script)}, subject+" initialization failed")
			return err
		})
}

func registerClusters(r *modules.Registry) {
	addState(r, "cluster.present", "Makes sure that one of Debian's clusters exists. It is not started.", clusterPresent)
	addState(r, "cluster.absent", "Makes sure that one of Debian's clusters does not exist. It is stopped, and its data is deleted.",
		func(ctx context.Context, c *modules.Call, n clusterName) (modules.Decision, error) {
			return n.absent(ctx, c, true)
		})
	addChange(r, "cluster_create", "Creates one of Debian's clusters. Returns false if it exists.", clusterPresent)
	addChange(r, "cluster_remove", "Deletes one of Debian's clusters. Returns false if it does not exist.", func(ctx context.Context, c *modules.Call, a struct {
		clusterName
		Stop bool `salt:"stop" help:"Stop it first."`
	}) (modules.Decision, error) {
		return a.absent(ctx, c, a.Stop)
	})
	addFunction(r, "cluster_exists", "Tells whether one of Debian's clusters exists.", func(ctx context.Context, c *modules.Call, n clusterName) (modules.Value, error) {
		clusters, err := listClusters(ctx, c)
		return clusters.Has(n.id()), err
	})
	addFunction(r, "cluster_list", "Returns Debian's clusters.", func(ctx context.Context, c *modules.Call, a struct {
		Verbose bool `salt:"verbose" help:"Return a map with the port, status and folders of each."`
	}) (modules.Value, error) {
		clusters, err := listClusters(ctx, c)
		if a.Verbose {
			return clusters, err
		}
		return value.NewList(clusters.Keys()...), err
	})
	addState(r, "initdb.present", "Makes sure that a data directory has been made by initdb.", initPresent)
	addChange(r, "datadir_init", "Runs initdb. Returns false if the data directory exists.", initPresent)
	addFunction(r, "datadir_exists", "Tells whether a folder is a data directory.", func(ctx context.Context, c *modules.Call, d dataDir) (modules.Value, error) {
		return d.exists(ctx, c)
	})
}
