package terraform

import "syscall"

// ownGroup leaves Terraform in the console's group, since Windows cannot pass an interrupt on.
func ownGroup() *syscall.SysProcAttr { return nil }

// Detached returns the attributes of a process that Ctrl-C does not reach.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
