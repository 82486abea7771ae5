// Package distrotest runs the modules that need little of a host on each kind of host, sharing one host among them.
// It has only tests. Each module's own tests go into depth on Debian.
package distrotest
