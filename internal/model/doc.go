// Package model says what a broker's configuration is: the specs of its objects, their defaults and rules, and what a
// changeset does to them. It does no I/O, and the broker, the provider and the command all run it, so that
// `terraform validate` refuses exactly what the broker would.
//
// Each kind of object is a struct that implements [Spec], with a [Schema] beside it that holds the defaults, checks
// and descriptions of its attributes. A spec never holds a secret, and is therefore always safe to print; secrets
// travel beside it, by attribute path.
package model
