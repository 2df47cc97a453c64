//go:build unix && !linux

package terraform

import "syscall"

// ownGroup keeps a signal to the command's process group from reaching Terraform twice.
func ownGroup() *syscall.SysProcAttr { return Detached() }

// Detached returns the attributes of a process that no signal to the command's process group reaches.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
