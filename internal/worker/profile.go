package worker

import (
	"bytes"
	"context"
	"os"
	"runtime/pprof"
)

// startProfile profiles this process, if the job asks for that, until send is called.
func (p *Process) startProfile(ctx context.Context) (send func()) {
	var profile bytes.Buffer
	if !p.Job.Profiled {
		return func() {}
	} else if err := pprof.StartCPUProfile(&profile); err != nil {
		p.Logger.Warn("--cpu-profile: " + err.Error())
		return func() {}
	}
	return func() {
		pprof.StopCPUProfile()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DefaultTimeout)
		defer cancel()
		_ = p.Coordinator.Profile(ctx, Name(os.Getpid()), profile.Bytes()) // the coordinator says that it lacks one
	}
}

// labelSamples has a CPU profile show which step the calling goroutine, and those that it starts, work for.
func labelSamples(step string) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("step", step)))
}
