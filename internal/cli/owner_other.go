//go:build !unix

package cli

// othersControl cannot tell without Unix's owners and modes.
func othersControl(string) bool { return false }
