// Package system runs system hosts, each with its own init and network. Most
// are containers under systemd-nspawn, on an overlay of the cached image; one
// that needs its own kernel is a virtual machine. It needs Linux and root.
package system
