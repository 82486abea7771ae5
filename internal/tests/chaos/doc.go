// Package chaos has only a test, which injects faults into rollouts and then
// holds plan's reports against the hosts' own records. See docs/reliability.md.
package chaos
