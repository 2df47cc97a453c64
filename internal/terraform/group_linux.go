package terraform

import "syscall"

// ownGroup keeps a signal to the command's process group from reaching Terraform twice. If the command is killed,
// Terraform is asked to stop.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// Detached returns the attributes of a process that no signal to the command's process group reaches.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
