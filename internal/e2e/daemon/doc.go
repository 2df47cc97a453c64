// Package daemon holds the tests that treat `pontoon serve` as an operating system can: they kill it, cut its power, fill
// and break its disk, trace its system calls and measure its memory. They need 64-bit Linux, and no privileges.
package daemon
