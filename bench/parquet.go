package main

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// The Parquet datasets are written, and Parquet outputs are read, by parquet-go's own code and not by Thresh's.

// parquetLayout is how a dataset of CSV rows is stored as Parquet.
type parquetLayout struct {
	columns   string // as in a table
	groupRows int64
	// plain leaves out dictionaries and compression. Otherwise the file is as PyArrow would write it: with Snappy, and a
	// dictionary for every column whose values repeat.
	plain bool
}

func (l *parquetLayout) schema() (*parquet.Schema, []string) {
	group, kinds := parquet.Group{}, []string(nil)
	for column := range strings.FieldsSeq(l.columns) { // they are in alphabetical order, as a Group's are
		name, kind, _ := strings.Cut(column, ":")
		node := map[string]parquet.Node{"": parquet.String(), "int": parquet.Int(64), "float": parquet.Leaf(parquet.DoubleType)}[kind]
		if l.plain || kind == "float" {
			node = parquet.Encoded(node, &parquet.Plain)
		} else {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		}
		if !l.plain {
			node = parquet.Compressed(node, &parquet.Snappy)
		}
		group[name], kinds = parquet.Required(node), append(kinds, kind)
	}
	return parquet.NewSchema("schema", group), kinds
}

func (l *parquetLayout) write(ctx context.Context, path string, rows int64, next generator) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	schema, kinds := l.schema()
	writer := parquet.NewWriter(file, schema, parquet.MaxRowsPerRowGroup(l.groupRows), parquet.DataPageVersion(1))
	var line []byte
	for row := make(parquet.Row, len(kinds)); rows > 0 && err == nil; rows-- {
		line = next(line[:0])
		for i, cell := range strings.Split(strings.TrimSpace(string(line)), ",") {
			switch number, _ := strconv.ParseFloat(cell, 64); kinds[i] {
			case "int":
				row[i] = parquet.Int64Value(int64(number))
			case "float":
				row[i] = parquet.DoubleValue(number)
			default:
				row[i] = parquet.ByteArrayValue([]byte(cell))
			}
			row[i] = row[i].Level(0, 0, i)
		}
		_, err = writer.WriteRows([]parquet.Row{row})
		err = errors.Join(err, ctx.Err())
	}
	return errors.Join(err, writer.Close(), file.Close())
}

// parquetAsLines gives the rows of a Parquet file as lines of text, with each value's type.
func parquetAsLines(file *os.File) io.ReadCloser {
	lines, into := io.Pipe()
	go func() { into.CloseWithError(printParquet(into, file)) }()
	return lines
}

func printParquet(to io.Writer, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	opened, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	reader, out, rows := parquet.NewReader(opened), bufio.NewWriter(to), make([]parquet.Row, 256)
	for err == nil {
		var count int
		count, err = reader.ReadRows(rows)
		for _, row := range rows[:count] {
			line := out.AvailableBuffer()
			for _, value := range row {
				line = value.AppendBytes(append(line, byte(value.Kind())))
			}
			_, _ = out.Write(append(hex.AppendEncode(nil, line), '\n')) // Flush reports a failure
		}
	}
	if errors.Is(err, io.EOF) {
		return out.Flush()
	}
	return err
}
