// Package e2e tests Pontoon from the outside, with the real Terraform, the built binaries and real brokers.
package e2e
