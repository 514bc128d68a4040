// Package harness has the helpers that several packages of end-to-end tests share. A helper that only one of them needs
// belongs in that package.
//
// Most tests need only a [Sandbox], which is a temporary folder to run commands in, and the [Result] of each command:
//
//	s := harness.NewSandbox(t)
//	s.Write("in", "b\na\n")
//	s.Thresh("sort", "in").Prints("a\nb\n")
//	s.Thresh("sort", "absent").Exits(1, "no such file")
//
// A test that must act at an exact point in a job uses a [Controller]. Its job asks the test what to do at the start of
// each task, so the test never has to guess how long something takes:
//
//	ctl := harness.NewController(t)
//	ctl.HoldFrom("reduce", 1)
//	job := ctl.Start(ctl.JobCommand("-o", "out"))
//	ctl.AwaitHeld("reduce", 1)
//	job.Signal(os.Kill).Wait()
//	ctl.Release()
//	ctl.Run(ctl.JobCommand("-o", "out", "--resume")).OK()
//	ctl.ExpectCorrectOutput()
//
// Helpers fail the test themselves, and return no errors. Each package's TestMain must call [Main].
//
// The packages run at the same time, as do most tests within one. So a test keeps its files in its sandbox, and listens
// on port 0 or in a network namespace of its own.
package harness

import _ "github.com/thresh/thresh/internal/testenv/noaws" // the programs under test can reach S3
