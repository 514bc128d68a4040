package lockfile

import (
	"strconv"

	"golang.org/x/sys/unix"
)

func pidSpace() string {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return boot
}

// startOf is when a process started.
func startOf(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}
