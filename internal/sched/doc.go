// Package sched decides which task runs where, and what a failure costs. It is a state machine: events go in,
// decisions come out, and there is no clock, goroutine, lock or I/O inside. The same events always give the same
// decisions, so a simulator can drive it through any race and replay it.
//
// # The model
//
// A job is a graph of stages, and every task of a stage reads the output of every task of the stages before it in
// the graph. A task runs as one or more attempts. The first attempt to finish wins, and the others leave no trace.
//
//	             an attempt wins                 its output is lost or freed
//	pending ------------------------> done --------------------------------> gone
//	   ^                               | ^                                    | |
//	   |       its input changed       | +--- a rerun wins, or a worker ------+ |
//	   +-------------------------------+      turns up with the output          |
//	   +------------------------------------------------------------------------+
//
// Map output is a cache. A pending task always has to run, but one that is gone runs only while its stage is needed:
// while some task that reads it has to run. That one rule frees output, recomputes it through any number of stages,
// and lets a finished reduce outlive its worker.
//
// A rerun need not repeat itself, for user code may be random. When a winner's digest is not the one that its readers
// saw, they all go back to pending. So when no task is pending, every result rests on the current winners alone.
//
// A job that looks at its results is a series of rounds, each with a graph of its own. No round reads another's map
// output, so the scheduler forgets one as soon as it is done, and is idle until it is given the next.
//
// # The caller's duties
//
//   - Call one method at a time, with a time that never goes back, and Tick every 50 to 100 ms.
//   - After New and after each event, carry out the Decisions in order.
//   - Remember each slot's last Start, and give it again to a request that is repeated.
//   - Count an attempt's results only when it has Ended as Finished, and only until its task is revoked or won again.
//   - To survive a restart, journal those and each Revoke in order, and give New the winners and a higher epoch. The journal
//     may lag: every prefix of it is safe.
//   - Make a round's results durable before extending the job. Its winners must not be restored into a later round.
//
// # Reading order
//
// scheduler.go has the events and decision.go the answers. stage.go is the diagram above, and output.go moves tasks
// through it. dispatch.go matches tasks with slots, backup.go races stragglers, and blame.go judges whether a task or
// a worker is at fault. The scripts in testdata show each race, event by event.
//
// State grows with one round's tasks plus workers, never their product. Amortised, no event takes time in proportion to
// the number of tasks.
package sched
