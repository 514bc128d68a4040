package parquet_test

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/parquet"
)

func Example() {
	type Order struct {
		Customer string  `parquet:"customer"`
		Total    float64 `parquet:"total,decimal(12,2)"`
		Items    []string
	}
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	orders := filepath.Join(dir, "orders")

	_, err = thresh.Run(context.Background(), thresh.Config{Output: orders}, func(job *thresh.Job) error {
		parquet.Write(thresh.FromSlice(job, []Order{{"ann", 12.5, []string{"tea", "cup"}}, {"bo", 3, nil}}), job.Output())
		return nil
	})
	if err != nil {
		log.Print(err)
	}

	// The column of items is never fetched.
	type Sale struct{ Customer, Total string }
	_, err = thresh.Run(context.Background(), thresh.Config{Stdout: os.Stdout}, func(job *thresh.Job) error {
		thresh.WriteText(parquet.Read[Sale](job, orders), "")
		return nil
	})
	if err != nil {
		log.Print(err)
	}
	// Output:
	// ann	12.50
	// bo	3.00
}
