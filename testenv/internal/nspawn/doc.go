// Package nspawn runs system hosts: Debian with its own systemd, under
// systemd-nspawn, on an overlay of the cached image. It needs Linux and root.
package nspawn
