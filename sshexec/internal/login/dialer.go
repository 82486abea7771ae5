package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec/internal/child"
	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

const maxJumps = 10

// A Dialer logs in to hosts. It is safe for concurrent use.
type Dialer struct {
	acceptNewHostKeys bool
	configFile        string
	tell              func(string)
	local             sshconfig.Local
	prompter          *prompter
	// lifetime ends what outlives one login: jump hosts' connections and the agents'.
	lifetime context.Context
	stop     context.CancelFunc

	configs     cache[string, loadedConfig] // by an Endpoint's ConfigFile
	knownHosts  cache[string, *knownHostsFile]
	revocations cache[string, revocations]
	keyFiles    cache[fileVersion, *keyFile]
	publicKeys  cache[string, ssh.PublicKey] // by their text
	agents      cache[string, *agentLink]
	gates       cache[string, *gate]
	bastions    cache[string, *bastion]
	// loggedIn holds the destinations that have let us in, by their path.
	loggedIn sync.Map
	// timeouts holds what the last Dial allowed each endpoint, by its name.
	timeouts sync.Map

	// These serve SSHCommands. starting has a place for each that is starting.
	children child.Group
	askpass  askpass
	starting chan struct{}
}

// NewDialer returns a Dialer. It reads nothing until it is used.
func NewDialer(o Options) *Dialer {
	d := &Dialer{acceptNewHostKeys: o.AcceptNewHostKeys, local: sshconfig.CurrentLocal(), prompter: &prompter{ask: o.Ask}}
	d.configFile, d.tell, d.starting = o.ConfigFile, o.Tell, make(chan struct{}, maxStarting)
	d.lifetime, d.stop = context.WithCancel(context.Background())
	return d
}

// Close ends the connections to jump hosts and agents, the proxy commands and the ssh commands.
func (d *Dialer) Close() error {
	d.stop()
	d.children.Close()
	return nil
}

// A destination is one SSH server, and all that is needed to log in to it.
type destination struct {
	*sshconfig.Settings
	// jump is the last hop before it, or nil.
	jump *destination
	// spareKeys are tried last: a jump host gets the keys of the host behind it.
	spareKeys            []string
	password, passphrase string
	timeout              time.Duration
}

func (t *destination) address() string { return net.JoinHostPort(t.HostName, strconv.Itoa(t.Port)) }

func (t *destination) String() string { return t.User + "@" + t.address() }

// place tells one server from another, as an address means little behind a proxy.
func (t *destination) place() string {
	if t.jump != nil {
		return t.address() + " " + t.jump.path()
	}
	return t.address() + " " + t.ProxyCommand
}

func (t *destination) path() string { return t.User + "@" + t.HostKeyAlias + " " + t.place() }

type loadedConfig struct {
	config *sshconfig.Config
	err    error
}

func (d *Dialer) config(first string) (*sshconfig.Config, error) {
	loaded := d.configs.get(first, func() loadedConfig {
		config, err := sshconfig.LoadAfter(first, d.configFile, d.local)
		return loadedConfig{config, err}
	})
	return loaded.config, loaded.err
}

func (d *Dialer) resolve(ctx context.Context, e Endpoint) (*destination, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, DefaultTimeout))
	defer cancel()
	query := sshconfig.Query{Host: cmp.Or(e.Host, e.Name), User: e.User, Port: e.Port, Options: e.SSHOptions}
	if at := strings.LastIndex(query.Host, "@"); at >= 0 {
		query.User, query.Host = cmp.Or(e.User, query.Host[:at]), query.Host[at+1:]
	}
	config, err := d.config(e.ConfigFile)
	if err != nil {
		return nil, explainConfig(err)
	}
	t, err := resolveHop(ctx, config, query, nil, 0)
	if err != nil {
		return nil, explainConfig(err)
	}
	keys := make([]string, len(e.IdentityFiles))
	for i, path := range e.IdentityFiles {
		keys[i] = d.local.ExpandTilde(path)
	}
	t.IdentityFiles, t.password = append(keys, t.IdentityFiles...), e.Password
	for hop := t; hop != nil; hop = hop.jump {
		hop.spareKeys, hop.passphrase = keys, e.Passphrase
		hop.timeout = cmp.Or(e.Timeout, max(t.ConnectTimeout, DefaultTimeout))
	}
	return t, nil
}

// resolveHop follows ssh -J: the hops before this one replace its own proxy settings.
func resolveHop(ctx context.Context, config *sshconfig.Config, query sshconfig.Query, before []sshconfig.Query, depth int) (*destination, error) {
	if depth > maxJumps {
		return nil, fmt.Errorf("ProxyJump loops through %s; give the jump host 'ProxyJump none'", query.Host)
	}
	settings, err := config.Resolve(ctx, query)
	if err != nil {
		return nil, err
	}
	if settings.User == "" {
		return nil, errors.New("the local user has no name; set the user in the inventory")
	}
	if len(before) > 0 {
		settings.ProxyJump, settings.ProxyCommand = before, ""
	}
	t := &destination{Settings: settings}
	if last := len(settings.ProxyJump) - 1; last >= 0 {
		t.jump, err = resolveHop(ctx, config, settings.ProxyJump[last], settings.ProxyJump[:last], depth+1)
	}
	return t, err
}

// Route resolves an Endpoint without connecting.
func (d *Dialer) Route(ctx context.Context, e Endpoint) (Route, error) {
	if len(e.SSHCommand) > 0 {
		route := d.guessDestination(ctx, e).route()
		route.Via = slices.Insert(route.Via, 0, shell.Join(e.SSHCommand...))
		return route, nil
	}
	t, err := d.resolve(ctx, e)
	if err != nil {
		return Route{}, err
	}
	return t.route(), nil
}

func (t *destination) route() Route {
	route := Route{User: t.User, Host: t.HostName, Port: t.Port, IdentityFiles: t.IdentityFiles}
	for ; t.jump != nil; t = t.jump {
		route.Via = append(route.Via, t.jump.String())
	}
	if t.ProxyCommand != "" {
		route.Via = append(route.Via, t.ProxyCommand)
	}
	slices.Reverse(route.Via)
	return route
}

// Dial logs in within the Endpoint's Timeout, which does not count the time spent
// at a prompt or behind other logins that are getting through. The context bounds
// the login only. Every error is an *Error.
func (d *Dialer) Dial(ctx context.Context, e Endpoint) (*ssh.Client, error) {
	if e.Down != "" {
		return nil, &Error{Kind: Network, Message: e.Down}
	}
	t, err := d.resolve(ctx, e)
	if err != nil {
		return nil, err
	}
	d.timeouts.Store(e.Name, t.timeout)
	client, _, failure := d.dial(ctx, t)
	if failure != nil {
		return nil, failure
	}
	return client, nil
}

// Timeout is how long the host may take to answer. After a Dial, it heeds ssh_config's ConnectTimeout.
func (d *Dialer) Timeout(e Endpoint) time.Duration {
	stored, _ := d.timeouts.Load(e.Name)
	configured, _ := stored.(time.Duration)
	return cmp.Or(e.Timeout, configured, DefaultTimeout)
}

// A cache computes each value once. Callers that want it meanwhile wait.
type cache[K comparable, V any] struct{ entries sync.Map }

func (c *cache[K, V]) get(key K, compute func() V) V {
	entry, ok := c.entries.Load(key)
	if !ok {
		entry, _ = c.entries.LoadOrStore(key, sync.OnceValue(compute))
	}
	return entry.(func() V)()
}
