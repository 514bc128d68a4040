package task

import (
	"context"
	"log/slog"

	"github.com/thresh/thresh/internal/plan"
)

// Logger adds to each line the attempt's step, and the input that it is reading at the time. Any goroutine may call it.
func (a *Attempt) Logger() *slog.Logger {
	return slog.New(&placingHandler{attempt: a, with: func(h slog.Handler) slog.Handler { return h }})
}

// placingHandler looks at the attempt for each line, since a function may keep its logger from one file to the next.
type placingHandler struct {
	attempt *Attempt
	with    func(slog.Handler) slog.Handler // adds the logger's own attributes and groups, which come after the place
}

func (h *placingHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.attempt.env.Logger.Enabled(ctx, level)
}

func (h *placingHandler) Handle(ctx context.Context, record slog.Record) error {
	a, p := h.attempt, &h.attempt.env.Plan
	split := a.assignment.Split
	if reading := a.reading.Load(); reading != nil {
		split = plan.Split{reading.Range}
	}
	place := []slog.Attr{slog.Int("round", p.Round+1), slog.String("step", a.stage.Name), slog.String("input", p.Describe(a.Task(), split))}
	if !p.OneOfSeveral() {
		place = place[1:]
	}
	return h.with(a.env.Logger.Handler().WithAttrs(place)).Handle(ctx, record)
}

func (h *placingHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return &placingHandler{h.attempt, func(inner slog.Handler) slog.Handler { return h.with(inner).WithAttrs(attributes) }}
}

func (h *placingHandler) WithGroup(name string) slog.Handler {
	return &placingHandler{h.attempt, func(inner slog.Handler) slog.Handler { return h.with(inner).WithGroup(name) }}
}
