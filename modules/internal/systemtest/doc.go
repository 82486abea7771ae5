// Package systemtest tests the modules for a host's own settings, such as mount, locale and x509, on one shared host.
// It has only tests. Those behind the build tags servers and selinux need the hosts of those kinds.
package systemtest
