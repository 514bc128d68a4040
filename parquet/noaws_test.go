package parquet_test

import _ "github.com/thresh/thresh/internal/testenv/noaws"
