package parquet

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	stored "github.com/thresh/thresh/internal/format/parquet"
)

// Read is the rows of Parquet files, each as a struct. Only the struct's columns are fetched, and a file is shared among
// tasks by its row groups. Inputs are as for [thresh.ReadLines].
//
// Columns are found file by file, and if need be without regard to letter case. A tag such as `parquet:"req.url"` names a
// nested one. A column that a file lacks is taken from a folder such as day=2026-01-01 in the file's name, and otherwise
// fails the job.
//
// A field takes any value that it can hold: a string takes the text of anything, and a float the nearest to any number.
// Null needs a pointer, a string, a time, a slice or a map. A row with a value that its field cannot hold is a bad record.
func Read[T any](job *thresh.Job, inputs ...string) thresh.Data[T] {
	b, s := opaque.Unwrap(job), &source[T]{}
	fields, err := recordFields[T](unmarshalerType)
	if err != nil {
		b.Misuse("%w", err)
	}
	s.fields, s.table.HiveIfLacking, s.table.AnyCase = leavesOf(fields), true, true
	for _, f := range s.fields {
		s.table.Columns = append(s.table.Columns, f.name)
	}
	return opaque.Wrap[thresh.Data[T]](flow.Read[T](b, s, inputs).OfThisRound())
}

// leavesOf puts in the place of each struct its own fields, so that only those are fetched.
func leavesOf(fields []field) (leaves []field) {
	for _, f := range fields {
		if !isStruct(f.goType) {
			leaves = append(leaves, f)
			continue
		}
		inner, _ := fieldsOf(f.goType) // it has been checked
		for _, leaf := range leavesOf(inner) {
			leaf.name, leaf.index = f.name+"."+leaf.name, slices.Concat(f.index, leaf.index)
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

type source[T any] struct {
	table  stored.Table
	fields []field // by column
}

// Access implements format.Source.
func (s *source[T]) Access() format.Access { return s.table.Access() }

// Read implements format.Source.
func (s *source[T]) Read(in *format.Input, emit func(T)) error {
	decoders := make([]decoder, len(s.fields))
	for i, f := range s.fields {
		decoders[i], _ = newDecoder(f.goType, nil) // for a folder's column. Without a type, nothing can be amiss
	}
	prepare := func(i int, found stored.Place) (err error) {
		if found.Path != "" {
			return nil
		}
		if decoders[i], err = newDecoder(s.fields[i].goType, found.Field); err != nil {
			return fmt.Errorf("column %q: %w", s.fields[i].name, err)
		}
		return nil
	}

	var record, zero T
	places := make([]reflect.Value, len(s.fields))
	for i, f := range s.fields {
		places[i] = reflect.ValueOf(&record).Elem().FieldByIndex(f.index)
	}
	decode := func(b *format.Batch, row int) error {
		record = zero
		for i, decode := range decoders {
			if err := decode(places[i], b.Columns[i][row]); err != nil {
				return fmt.Errorf("column %q: %w", s.fields[i].name, err)
			}
		}
		return nil
	}
	return s.table.Each(in, prepare, func(b *format.Batch) bool {
		for row := range b.Len {
			if !in.Next(b.Offset(row), "") {
				return false
			}
			if err := decode(b, row); err != nil {
				b.Reject(row, err)
			} else {
				emit(record)
			}
		}
		return true
	})
}
