// Package recordednames checks that the built-in modules keep the names under which
// a job's record holds their probes and actions.
package recordednames
