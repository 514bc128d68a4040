// Jsonsums answers the question of the logs workloads as a user's own job would: the sum of bytes by user.
package main

import "github.com/thresh/thresh"

type request struct {
	User  string `json:"user"`
	Bytes int64  `json:"bytes"`
}

type result struct {
	User string `json:"user"`
	Sum  int64  `json:"sum_bytes"`
}

func main() {
	thresh.Main(func(job *thresh.Job) error {
		requests := thresh.ReadJSON[request](job, job.Inputs()...)
		sizes := thresh.Map(requests, func(_ *thresh.Task, r request, emit func(string, int64)) error {
			emit(r.User, r.Bytes)
			return nil
		})
		results := thresh.FlatMap(thresh.Combine(sizes, thresh.Sum), func(_ *thresh.Task, total thresh.Pair[string, int64], emit func(result)) error {
			emit(result{total.Key, total.Value})
			return nil
		})
		thresh.WriteJSON(results, job.Output())
		return nil
	})
}
