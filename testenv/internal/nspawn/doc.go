// Package nspawn runs system hosts: a system with its own init, under
// systemd-nspawn, on an overlay of the cached image. It needs Linux and root.
package nspawn
