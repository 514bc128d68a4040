package harness

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// Controller is a sandbox that controls the job in JobPackage. The job's processes and tasks call it on a Unix socket,
// and each task waits to be told its Action. So a test can act at an exact point in the job, however slow the machine is.
type Controller struct {
	*Sandbox
	socket string

	mutex  sync.Mutex
	policy func(*Call) Action // nil lets every task proceed
	calls  []*Call            // all so far, in order of arrival
}

// Call is a message from the job. Its Step says what has happened:
//
//	"process"  a coordinator or worker has started; Detail is its command line
//	"map"      a map task has its first record; Detail is that record's offset
//	"reduce"   a reduce task has its first result; Detail is that result's key
//	"rank"     the same, in the last step of a job with --pipeline; Detail is the whole result
//	"poison"   a map task has reached the line "poison", which lies in the middle of its split
type Call struct {
	Host   string
	PID    int
	Step   string
	Detail string

	Nth     int         // its position among the calls of its step, from 1
	Process *os.Process // set only for a "process" on this host

	conn net.Conn
	open bool // the process is alive, or the task is waiting for its action
}

// Action is the answer to a task's call.
type Action string

// The actions that a task understands.
const (
	Proceed   Action = "proceed"
	Hold      Action = ""          // wait for another policy, and report progress meanwhile
	Fail      Action = "fail"      // return the error "told to fail"
	Panic     Action = "panic"     // panic with "told to panic"
	Exit      Action = "exit"      // end the process with exit code 7
	Hang      Action = "hang"      // make no progress, and ignore cancellation
	RunSlowly Action = "slow"      // take 40 ms a record
	Uppercase Action = "uppercase" // put a map's lines in capitals, as if it were not deterministic
)

// NewController makes a sandbox with JobInput in the file in.txt. When the test ends, it kills the job's processes.
func NewController(t *testing.T) *Controller {
	t.Helper()
	Program(t, JobPackage)
	ctl := &Controller{Sandbox: NewSandbox(t), socket: filepath.Join(ShortTempDir(t), "socket")}
	ctl.Write("in.txt", JobInput)
	listener, err := net.Listen("unix", ctl.socket)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go ctl.serve(conn)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		for _, c := range ctl.OpenCalls("process") {
			if c.Process != nil {
				_ = c.Process.Kill() // it may have just exited
			}
		}
		ctl.AwaitNoProcesses()
	})
	return ctl
}

// serve records one call, and keeps it open until either side closes the connection.
func (ctl *Controller) serve(conn net.Conn) {
	defer conn.Close()
	c := &Call{conn: conn, open: true}
	if json.NewDecoder(conn).Decode(c) != nil {
		return
	}
	// Another host has process ids of its own, which must never be signalled from here.
	if here, _ := os.Hostname(); c.Step == "process" && c.Host == here {
		c.Process, _ = os.FindProcess(c.PID)
	}

	ctl.mutex.Lock()
	c.Nth = len(ctl.filter(c.Step, false)) + 1
	ctl.calls = append(ctl.calls, c)
	if c.Step != "process" {
		ctl.answer(c)
	}
	ctl.mutex.Unlock()

	_, _ = io.Copy(io.Discard, conn)
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	c.open = false
}

// answer sends a task the action that the policy picks, unless that is Hold. The caller holds the mutex.
func (ctl *Controller) answer(c *Call) {
	action := Proceed
	if ctl.policy != nil {
		action = ctl.policy(c)
	}
	if action != Hold {
		_, _ = io.WriteString(c.conn, string(action)) // the task may be dead
		c.conn.Close()
		c.open = false
	}
}

// SetPolicy has policy pick the action of each task from now on, starting with those that are held. It is given one
// call at a time, and must not use the controller.
func (ctl *Controller) SetPolicy(policy func(*Call) Action) {
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	ctl.policy = policy
	for _, c := range ctl.calls {
		if c.open && c.Step != "process" {
			ctl.answer(c)
		}
	}
}

// ActIf is a policy that gives one action to the tasks that match, and lets the others proceed.
func ActIf(action Action, matches func(*Call) bool) func(*Call) Action {
	return func(c *Call) Action {
		if matches(c) {
			return action
		}
		return Proceed
	}
}

// HoldFrom sets a policy that holds a step's tasks, from the nth to start, and lets all others proceed.
func (ctl *Controller) HoldFrom(step string, nth int) {
	ctl.SetPolicy(ActIf(Hold, func(c *Call) bool { return c.Step == step && c.Nth >= nth }))
}

// Release lets every task proceed, now and later.
func (ctl *Controller) Release() { ctl.SetPolicy(nil) }

func (ctl *Controller) filter(step string, onlyOpen bool) []*Call {
	return slices.DeleteFunc(slices.Clone(ctl.calls), func(c *Call) bool { return step != "" && c.Step != step || onlyOpen && !c.open })
}

// Calls lists a step's calls so far, or all calls if step is empty.
func (ctl *Controller) Calls(step string) []*Call {
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	return ctl.filter(step, false)
}

// OpenCalls lists a step's tasks that are held. For the step "process", it lists the processes that are alive.
func (ctl *Controller) OpenCalls(step string) []*Call {
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	return ctl.filter(step, true)
}

// ProcessOf is the process that a task runs in.
func (ctl *Controller) ProcessOf(task *Call) *os.Process {
	ctl.T.Helper()
	var process *os.Process
	ctl.Await("a task's process to call", func() bool {
		for _, c := range ctl.OpenCalls("process") {
			if c.PID == task.PID {
				process = c.Process
			}
		}
		return process != nil
	})
	return process
}

// AwaitHeld waits until at least count tasks of a step are held, and returns them.
func (ctl *Controller) AwaitHeld(step string, count int) []*Call {
	ctl.T.Helper()
	var held []*Call
	ctl.Await("tasks to reach "+step, func() bool {
		held = ctl.OpenCalls(step)
		return len(held) >= count
	})
	return held
}

// AwaitNoProcesses waits until all of the job's processes have ended.
func (ctl *Controller) AwaitNoProcesses() {
	ctl.T.Helper()
	ctl.Await("all processes to exit", func() bool { return len(ctl.OpenCalls("process")) == 0 })
}

// ExpectRuns requires that a step's tasks have been started so many times in all.
func (ctl *Controller) ExpectRuns(step string, want int) {
	ctl.T.Helper()
	if got := len(ctl.Calls(step)); got != want {
		ctl.T.Fatalf("%s tasks ran %d times, want %d", step, got, want)
	}
}
