// Package servertest tests the modules for databases, web servers, firewalls and containers
// against the real programs, which share one host. Run it with make test-servers.
package servertest
