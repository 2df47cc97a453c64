package model

import (
	"flag"

	_ "pgregory.net/rapid"
)

// Property tests repeat themselves unless -rapid.seed says otherwise; 0 draws a new seed.
func init() { _ = flag.Set("rapid.seed", "1") }
