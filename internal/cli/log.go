package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/thresh/thresh/internal/cli/printable"
)

func (p *processFlags) newLogger(program string, stderr io.Writer) *slog.Logger {
	level := slog.LevelInfo
	if p.verbose {
		level = slog.LevelDebug
	} else if p.quiet {
		level = slog.LevelWarn
	}
	return slog.New(&lineHandler{program: program, stderr: stderr, level: level, with: func(h slog.Handler) slog.Handler { return h }})
}

// lineHandler writes "program: warning: message key=value", as people expect of a command. The text handler formats
// the attributes. A message may hold a file's name or a script's words, which must not command the terminal.
type lineHandler struct {
	program string
	stderr  io.Writer
	level   slog.Level
	with    func(slog.Handler) slog.Handler // adds the logger's own attributes and groups
}

func (h *lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h *lineHandler) Handle(ctx context.Context, record slog.Record) error {
	var attributes bytes.Buffer
	text := slog.NewTextHandler(&attributes, &slog.HandlerOptions{ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && (a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == slog.MessageKey) {
			return slog.Attr{}
		}
		return a
	}})
	if err := h.with(text).Handle(ctx, record); err != nil {
		return err
	}
	label := ""
	if record.Level >= slog.LevelError {
		label = "error: "
	} else if record.Level >= slog.LevelWarn {
		label = "warning: "
	}
	line := bytes.TrimSpace(fmt.Appendf(nil, "%s: %s%s %s", h.program, label, printable.Lines(record.Message), &attributes))
	_, err := h.stderr.Write(append(line, '\n'))
	return err
}

func (h *lineHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return h.then(func(inner slog.Handler) slog.Handler { return inner.WithAttrs(attributes) })
}

func (h *lineHandler) WithGroup(name string) slog.Handler {
	return h.then(func(inner slog.Handler) slog.Handler { return inner.WithGroup(name) })
}

func (h *lineHandler) then(next func(slog.Handler) slog.Handler) slog.Handler {
	derived := *h
	derived.with = func(inner slog.Handler) slog.Handler { return next(h.with(inner)) }
	return &derived
}
