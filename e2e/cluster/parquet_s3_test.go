//go:build services

package cluster

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/thresh/thresh/internal/testenv/minio"
)

func TestS3FetchesOnlyTheColumnsThatAreNeeded(t *testing.T) {
	s, random := newS3Sandbox(t), rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	var sums [2]int64
	for range 100_000 {
		for column := range 20 {
			n := random.Int64N(1e12)
			fmt.Fprint(&text, n, ",\n"[column/19:][:1])
			if column%10 == 3 {
				sums[column/10] += n
			}
		}
	}
	s.Write("in.csv", text.String())
	s.Thresh("select", "--no-header", "--to", "parquet", "--split-size", "1GiB", "-o", minio.URL("wide"), "in.csv").OK()

	const key = "wide/part-00000.parquet"
	size := int64(len(s.Get(key)))
	var fetched atomic.Int64
	count := func(r *http.Request) minio.Fault {
		if first, last := int64(0), size-1; r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, key) {
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last) // without one, it is the whole file
			fetched.Add(last + 1 - first)
		}
		return minio.None
	}
	s.throughProxy(count, "group", "--sum", "4", "--sum", "14", "--to", "csv", "--split-size", "4MiB", minio.URL("wide")).Prints(fmt.Sprintf("sum_4,sum_14\n%d,%d\n", sums[0], sums[1]))
	if t.Logf("fetched %d bytes of %d", fetched.Load(), size); fetched.Load() == 0 || fetched.Load() > size/5 {
		t.Fail()
	}
}
