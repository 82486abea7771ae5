// Package e2e has only tests, which run the command line against fleets and
// hold what it prints against the hosts' own records.
package e2e
