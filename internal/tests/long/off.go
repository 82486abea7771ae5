//go:build !long

// Package long says whether the tests run all their variants, as under make test-long.
package long

// On is set by the build tag "long".
const On = false
