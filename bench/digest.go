package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/zeebo/xxh3"
)

// A digest sums up the lines of an output, in constant memory.
type digest struct {
	header    string
	lines     int64
	sum       uint64 // of the lines' hashes, so the same in any order
	sequence  uint64 // differs with their order
	ascending bool
}

// A match is what two outputs must share, beyond having the same lines.
type match int

const (
	anyOrder match = iota
	inOrder
	sorted // the first ascends, whatever the order of the second
)

// A form is how the lines of an output are to be read.
type form struct {
	header    bool // every file starts with the same line
	parquet   bool // the files are not text, but their rows are read as lines
	lastFloat bool // the last cell of a CSV row is a number that the peers compute in floats
}

// roundLast rewrites a row's last cell as a whole number of millionths. It rounds at a fraction that no mean of a few
// such numbers comes near, so that the error of a float never decides.
func roundLast(dst, row []byte) ([]byte, error) {
	const farFromAnyTie = 0.381966 // by the golden ratio
	at := bytes.LastIndexByte(row, ',') + 1
	number, err := strconv.ParseFloat(string(row[at:]), 64)
	return strconv.AppendInt(append(dst, row[:at]...), int64(math.Floor(number*1e6+farFromAnyTie)), 10), err
}

// digestOf reads a file, or the parts of a folder one after another.
func digestOf(path string, f form) (digest, error) {
	d := digest{ascending: true}
	reader := bufio.NewReaderSize(nil, 256<<10)
	var previous, rounded []byte
	err := readFiles(path, func(file *os.File) error {
		if reader.Reset(file); f.parquet {
			lines := parquetAsLines(file)
			defer lines.Close()
			reader.Reset(lines)
		}
		for atHeader := f.header; ; atHeader = false {
			line, err := reader.ReadSlice('\n')
			switch {
			case errors.Is(err, io.EOF) && len(line) == 0:
				return nil
			case err != nil:
				return fmt.Errorf("a line has no end: %w", err)
			case atHeader && d.header != "" && d.header != string(line):
				return fmt.Errorf("one part has the header %q, and another %q", d.header, line)
			case atHeader:
				d.header = string(line)
				continue
			}
			if line = line[:len(line)-1]; f.lastFloat {
				if rounded, err = roundLast(rounded[:0], line); err != nil {
					return err
				}
				line = rounded
			}
			hash := xxh3.Hash(line)
			d.lines++
			d.sum += hash
			d.sequence = d.sequence*0x9e3779b97f4a7c15 + hash
			d.ascending = d.ascending && bytes.Compare(previous, line) <= 0
			previous = append(previous[:0], line...)
		}
	})
	return d, err
}

func (m match) check(got, want digest) error {
	switch {
	case got.lines != want.lines:
		return fmt.Errorf("%d lines against %d", got.lines, want.lines)
	case got.lines == 0:
		return errors.New("both are empty, which proves nothing")
	case got.header != want.header:
		return fmt.Errorf("the header %q against %q", got.header, want.header)
	case got.sum != want.sum:
		return errors.New("as many lines, but not the same ones")
	case m == inOrder && got.sequence != want.sequence:
		return errors.New("the same lines in another order")
	case m == sorted && !got.ascending:
		return errors.New("the right lines, but not sorted")
	}
	return nil
}
