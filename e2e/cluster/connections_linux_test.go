package cluster

import (
	"fmt"
	"net"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestIdleConnectionsDoNotHarmAJob(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	job := ctl.Start(harness.WithUlimit(ctl.JobCommand("-o", "out", "--listen=127.0.0.1:0", "--token-file=token", "--ui=127.0.0.1:0"), "-n 256"))
	job.AwaitStderr(`waiting for workers at \S+\n`)
	addresses := harness.LoopbackAddress.FindAllString(job.Stderr(), -1)
	page, coordinator := addresses[0], addresses[1]
	for _, visit := range []struct{ address, request string }{
		{coordinator, ""}, {page, ""}, {page, "GET /updates HTTP/1.1\r\nHost: localhost\r\n\r\n"},
	} {
		for range 300 {
			conn, err := net.Dial("tcp", visit.address)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			fmt.Fprint(conn, visit.request)
		}
	}
	worker := ctl.Start(ctl.WorkerCommand(coordinator, "--token-file=token"))
	job.Wait().OK()
	worker.Wait().OK()
	ctl.ExpectCorrectOutput()
}
