package lockfile

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

func pidSpace() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	self, _ := os.Readlink("/proc/self") // another number if /proc is another namespace's
	if bootErr != nil || namespaceErr != nil || self != strconv.Itoa(os.Getpid()) {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
}

// startOf is when a process started, in clock ticks since the boot.
func startOf(pid int) string {
	const afterName = 19 // the name, in brackets, may hold spaces
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > afterName {
		return fields[afterName]
	}
	return ""
}
