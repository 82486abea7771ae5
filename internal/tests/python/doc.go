// Package python tests a tree's own Python from the command line, on real hosts and under faults.
package python
