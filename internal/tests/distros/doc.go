// Package distros holds the tests of whole plans on each kind of host. The tests of
// a single module on those hosts are beside that module. See docs/testing.md.
package distros
