// Package sim has only tests. They run the real engine and the real journal under
// testing/synctest, on hosts and a disk in memory, inject faults, and audit each
// job against its hosts' histories. See docs/testing.md.
package sim
