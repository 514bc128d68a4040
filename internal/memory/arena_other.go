//go:build !linux

package memory

// PreferHugePages does nothing where the system takes no such advice.
func (a *Arena) PreferHugePages() {}
