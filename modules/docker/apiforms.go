package docker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Salt hands these maps to Docker's API as they are. Here they become options of the command.

// apiKey is the same for a key's spellings in the API and in its Python client, such as StartPeriod and start_period.
func apiKey(key modules.Value) string {
	return strings.ToLower(strings.ReplaceAll(value.Str(key), "_", ""))
}

// portBindings is a list of [address:]host_port:port. In a map, the container's port comes first instead.
type portBindings []string

func (l *portBindings) DecodeArg(v modules.Value, at modules.Origin) error {
	byPort, isMap := v.(*modules.Map)
	if !isMap {
		return (*items)(l).DecodeArg(v, at)
	}
	for port, places := range byPort.All() {
		if places == nil {
			*l = append(*l, value.Str(port))
			continue
		}
		for _, place := range value.Listed(places) {
			prefix, err := hostSide(place)
			if err != nil {
				return err
			}
			*l = append(*l, prefix+value.Str(port))
		}
	}
	return nil
}

// hostSide returns what stands before the container's port.
func hostSide(place modules.Value) (string, error) {
	parts, isMap := place.(*modules.Map)
	if !isMap {
		parts = modules.MapOf("HostPort", place)
	}
	var address, port string
	for key, v := range parts.All() {
		field := map[string]*string{"hostip": &address, "hostport": &port}[apiKey(key)]
		if field == nil {
			return "", fmt.Errorf("a binding takes HostIp and HostPort, not %v", key)
		}
		if value.Truth(v) {
			*field = value.Str(v)
		}
	}
	switch {
	case strings.Contains(address, ":"):
		return "[" + address + "]:" + port + ":", nil
	case address != "":
		return address + ":" + port + ":", nil
	case port != "":
		return port + ":", nil
	}
	return "", nil
}

// healthCheck is the options for the argument healthcheck.
type healthCheck []string

func (h *healthCheck) DecodeArg(v modules.Value, at modules.Origin) error {
	settings, err := signature.Map(v)
	if err != nil {
		return err
	}
	for key, v := range settings.All() {
		name := apiKey(key)
		if name == "test" {
			option, err := healthTest(v, at)
			if err != nil {
				return err
			}
			*h = append(*h, option)
			continue
		}
		format := map[string]string{"retries": "--health-retries=%d", "interval": "--health-interval=%dns",
			"timeout": "--health-timeout=%dns", "startperiod": "--health-start-period=%dns"}[name]
		if format == "" {
			return fmt.Errorf("expected test, interval, timeout, retries or start_period, not %v", key)
		}
		number, err := signature.Int(v)
		if err != nil {
			return fmt.Errorf("%v must be a number, and a time one of nanoseconds", key)
		}
		*h = append(*h, fmt.Sprintf(format, number))
	}
	return nil
}

func healthTest(v modules.Value, at modules.Origin) (string, error) {
	if text, isText := v.(string); isText {
		return "--health-cmd=" + text, nil
	}
	switch words, err := signature.Strings(v, at); {
	case err != nil:
		return "", err
	case len(words) == 1 && words[0] == "NONE":
		return "--no-healthcheck", nil
	case len(words) == 2 && words[0] == "CMD-SHELL":
		return "--health-cmd=" + words[1], nil
	case len(words) > 1 && words[0] == "CMD":
		return "--health-cmd=" + shell.Join(words[1:]...), nil
	}
	return "", errors.New("test must be a command, or a list that begins with CMD, CMD-SHELL or NONE")
}

// logConfig is the options for the argument log_config.
type logConfig []string

func (l *logConfig) DecodeArg(v modules.Value, at modules.Origin) error {
	settings, err := signature.Map(v)
	if err != nil {
		return err
	}
	for key, v := range settings.All() {
		switch apiKey(key) {
		case "type":
			*l = append(*l, "--log-driver="+value.Str(v))
		case "config":
			var options pairs
			_ = options.DecodeArg(v, at) // it takes any value
			for _, option := range options {
				*l = append(*l, "--log-opt="+option)
			}
		default:
			return fmt.Errorf("expected type or config, not %v", key)
		}
	}
	return nil
}
