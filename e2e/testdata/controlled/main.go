// Command controlled is a job that does as a test tells it. It calls the test when its process starts, when a task has
// its first record, and at a line that says "poison". The answer is the action to take. The other end is harness.Controller.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/thresh/thresh"
)

var pipeline = flag.Bool("pipeline", false, "go on for several steps, and write two outputs")

// entry depends on the order in which a word's offsets arrive.
type entry struct {
	Word        string
	Count       int
	First, Last int64
}

func main() {
	presence := call("process", strings.Join(os.Args, " "))
	defer presence.Close() // the test sees the process end by this
	thresh.Main(build)
}

func build(job *thresh.Job) error {
	lines := announce(thresh.ReadLines(job, job.Inputs()...), "map", func(t *thresh.Task, _ string) any { return t.Offset() }, strings.ToUpper)
	entries := announce(thresh.Reduce(thresh.Map(lines, findWords), summarise), "reduce", func(_ *thresh.Task, e entry) any { return e.Word }, nil)
	if !*pipeline {
		thresh.WriteText(entries, job.Output())
		return nil
	}
	thresh.WriteText(entries, job.Output("words"))

	byCount := thresh.Map(entries, func(_ *thresh.Task, e entry, emit func(int, string)) error {
		emit(e.Count, e.Word)
		return nil
	})
	vocabulary := thresh.SideInput(entries, func(all iter.Seq[entry]) int { return len(slices.Collect(all)) })
	shares := thresh.Reduce(byCount, func(t *thresh.Task, count int, words *thresh.Values[string], emit func(string)) error {
		emit(fmt.Sprintf("%d\t%d of %d", count, words.Len(), vocabulary.Get(t)))
		return nil
	}, thresh.TotalOrder(), thresh.Using(vocabulary))
	thresh.WriteText(announce(shares, "rank", func(_ *thresh.Task, line string) any { return line }, nil), job.Output("shares"))
	return nil
}

func findWords(t *thresh.Task, line string, emit func(string, int64)) error {
	if line == "poison" {
		if _, err := obey(t, "poison", line); err != nil {
			return err
		}
	}
	t.Count("lines", 1)
	for word := range strings.FieldsSeq(line) {
		emit(word, t.Offset())
	}
	return nil
}

func summarise(t *thresh.Task, word string, offsets *thresh.Values[int64], emit func(entry)) error {
	all := slices.Collect(offsets.All())
	t.Count("words", 1)
	emit(entry{word, len(all), all[0], all[len(all)-1]})
	return nil
}

// announce passes records on, and calls the test at each task's first. After the action "uppercase", it alters them all.
func announce[T any](in thresh.Data[T], step string, detail func(*thresh.Task, T) any, alter func(T) T) thresh.Data[T] {
	return thresh.MapSplit(in, func(t *thresh.Task, records iter.Seq[T], emit func(T)) (err error) {
		var action string
		for record := range records {
			if action == "" {
				if action, err = obey(t, step, fmt.Sprint(detail(t, record))); err != nil {
					return err
				}
			}
			switch action {
			case "slow":
				time.Sleep(40 * time.Millisecond)
			case "uppercase":
				record = alter(record)
			}
			emit(record)
		}
		return nil
	})
}

// obey waits for the test's action, reporting progress meanwhile, and carries out the actions that end the attempt.
func obey(t *thresh.Task, step, detail string) (string, error) {
	conn := call(step, detail)
	defer conn.Close()
	defer context.AfterFunc(t.Context(), func() { conn.Close() })()
	var action []byte
	for err := os.ErrDeadlineExceeded; errors.Is(err, os.ErrDeadlineExceeded); t.Progress() {
		conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
		var more []byte
		more, err = io.ReadAll(conn)
		action = append(action, more...)
	}
	switch string(action) {
	case "":
		return "", errors.New("cancelled before the test gave an action")
	case "fail":
		return "", errors.New("told to fail")
	case "panic":
		panic("told to panic")
	case "exit":
		fmt.Fprintln(os.Stderr, "told to exit")
		os.Exit(7)
	case "hang":
		hangForEver()
	}
	return string(action), nil
}

//go:noinline
func hangForEver() { time.Sleep(time.Hour) }

func call(step, detail string) net.Conn {
	conn, err := net.Dial("unix", os.Getenv("CONTROLLER_SOCKET"))
	if err != nil {
		panic(err)
	}
	host, _ := os.Hostname()
	json.NewEncoder(conn).Encode(map[string]any{"Host": host, "PID": os.Getpid(), "Step": step, "Detail": detail})
	return conn
}
