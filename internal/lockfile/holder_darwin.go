package lockfile

import "syscall"

func pidSpace() string {
	boot, _ := syscall.Sysctl("kern.bootsessionuuid")
	return boot
}
