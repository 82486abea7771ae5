"""Runs a tree's own Python for plan. docs/host-protocol.md describes how the two talk."""
