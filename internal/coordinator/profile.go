package coordinator

import (
	"context"
	"fmt"
	"time"
)

// profileGrace is how long End waits for the workers' profiles.
const profileGrace = 5 * time.Second

// Profile implements protocol.Coordinator.
func (c *Coordinator) Profile(_ context.Context, worker string, profile []byte) error {
	if c.config.AddProfile == nil {
		return nil
	}
	err := c.config.AddProfile(profile)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.profiled[worker] = true
	return err
}

// awaitProfiles waits for those of the workers that stayed to the end, and warns of any that it does not have.
func (c *Coordinator) awaitProfiles() {
	if c.config.AddProfile == nil {
		return
	}
	for deadline := c.now() + profileGrace; ; time.Sleep(tickInterval) {
		missing, awaited := c.missingProfiles()
		if awaited && c.now() < deadline {
			continue
		}
		if missing > 0 {
			c.config.Logger.Warn(fmt.Sprintf("the CPU profile lacks %d of the workers, which died or did not send theirs", missing))
		}
		return
	}
}

func (c *Coordinator) missingProfiles() (count int, awaited bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	missing := map[string]bool{}
	for _, w := range c.history.workers {
		if !c.profiled[w.Name] {
			missing[w.Name], awaited = true, awaited || w.Gone == ""
		}
	}
	return len(missing), awaited
}
