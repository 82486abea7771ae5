// Package chaos has only a test. It runs the plans of package scenario on real
// hosts, injects faults, and audits each job. See docs/testing.md.
package chaos
