package thresh_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/thresh/thresh"
)

// fixedWidth is a Source for records of so many bytes, with nothing between them.
type fixedWidth int64

func (f fixedWidth) Read(_ *thresh.Task, r thresh.Range, emit func([]byte)) error {
	width := int64(f)
	first := (r.Start + width - 1) / width * width // the record before it is an earlier range's
	file := bufio.NewReader(io.NewSectionReader(r.File, first, r.File.Size()))
	record := make([]byte, width)
	for at := first; at < r.End; at += width {
		if _, err := io.ReadFull(file, record); err != nil {
			return err
		}
		emit(record)
	}
	return nil
}

func ExampleReadSource() {
	config := thresh.Config{Stdin: strings.NewReader("BRNOSLLIS"), Stdout: os.Stdout, SplitSize: 4}
	_, err := thresh.Run(context.Background(), config, func(job *thresh.Job) error {
		thresh.WriteText(thresh.ReadSource(job, fixedWidth(3), "-"), job.Output())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// BRN
	// OSL
	// LIS
}

// withTrailer is a Sink for files that end with a count of their lines.
type withTrailer struct{}

func (withTrailer) NewEncoder(_ *thresh.Task, part io.Writer) (thresh.Encoder[string], error) {
	return &trailerEncoder{part: part}, nil
}

type trailerEncoder struct {
	part  io.Writer
	lines int
}

func (e *trailerEncoder) Encode(line string) error {
	e.lines++
	_, err := fmt.Fprintln(e.part, line)
	return err
}

func (e *trailerEncoder) Close() error {
	_, err := fmt.Fprintln(e.part, "END", e.lines)
	return err
}

func ExampleWriteSink() {
	dir, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(dir) //nolint:errcheck // only an example
	config := thresh.Config{Stdin: strings.NewReader("Bern\nOslo\n"), Output: filepath.Join(dir, "out")}
	_, err := thresh.Run(context.Background(), config, func(job *thresh.Job) error {
		thresh.WriteSink[string](thresh.ReadLines(job, "-"), withTrailer{}, job.Output())
		return nil
	})
	part, _ := os.ReadFile(filepath.Join(config.Output, "part-00000"))
	fmt.Print(string(part), err)
	// Output:
	// Bern
	// Oslo
	// END 2
	// <nil>
}
