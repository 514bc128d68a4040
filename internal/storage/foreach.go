package storage

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// filesAtOnce hides the latency of an object store or a network file system.
const filesAtOnce = 16

// ForEach runs do on several items at once, until one fails. It is for work on many files.
func ForEach[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	return ForEachIndex(ctx, len(items), func(ctx context.Context, i int) error { return do(ctx, items[i]) })
}

// ForEachIndex is ForEach for the numbers below count.
func ForEachIndex(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for i := range count {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			// Requests under way run to their end: one that was cancelled could still land after a roll-back.
			return do(ctx, i)
		})
	}
	return group.Wait()
}
