package brokertest

import (
	"os"
	"os/exec"
	"testing"
)

// Installed returns the path of a program that goes by one of some names. Without it the test is skipped or, where
// PONTOON_TEST_CLIENTS says that all are installed, fails.
func Installed(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("PONTOON_TEST_CLIENTS") != "" {
		t.Fatalf("%s is not on PATH", names[0])
	}
	t.Skipf("needs %s on PATH", names[0])
	return ""
}
