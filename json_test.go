package thresh_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/thresh/thresh"
)

func copyJSON[T any](job *thresh.Job, file string) {
	thresh.WriteJSON(thresh.ReadJSON[T](job, file), "")
}

func TestJSONLines(t *testing.T) {
	type event struct {
		ID   int64    `json:"id"`
		Tags []string `json:"tags,omitempty"`
	}
	fromLines := func(job *thresh.Job, file string) { thresh.WriteJSON(thresh.ReadLines(job, file), "") }
	for i, c := range []struct {
		text  string
		build func(*thresh.Job, string)
		want  string // what is printed, or part of the error
	}{
		{"\uFEFF{\"id\":9007199254740993,\"tags\":[\"<é>\"]}\r\n\n \t\n {\"id\":2,\"x\":0} \n{}", copyJSON[event],
			"{\"id\":9007199254740993,\"tags\":[\"<é>\"]}\n{\"id\":2}\n{\"id\":0}\n"},
		{"{\"n\":12345678901234567890.10}\n12\n34\n\"a\"\nnull\n[1]\n{}\ntrue", copyJSON[any],
			"{\"n\":12345678901234567890.10}\n12\n34\n\"a\"\nnull\n[1]\n{}\ntrue\n"},
		{`{"z": 1.0, "a":"\ufffd"}`, copyJSON[json.RawMessage], `{"z":1.0,"a":"\ufffd"}` + "\n"},
		{"a\uFFFD\"", fromLines, "\"a\uFFFD\\\"\"\n"},

		{"{}\n{\"id\":\"7\"}\n", copyJSON[event], `in:2: field "id": a JSON string does not fit int64`},
		{"{}\n{\"id\":1.5}\n", copyJSON[event], `in:2: field "id": a JSON number 1.5`},
		{"{}\n{} {}\n{}\n", copyJSON[event], "in:2: invalid character '{' after top-level value"},
		{"{\"id\":\n1}\n", copyJSON[event], "in:1: unexpected end of JSON input"},
		{"{}}\n", copyJSON[json.RawMessage], "in:1: invalid character '}'"},
		{"[\n{}\n]\n", copyJSON[event], "JSON Lines has one whole value on each line"},
		{`{"id":1,"unread":NaN}`, copyJSON[event], "in:1: invalid character 'N'"},
		{"{}\n\uFEFF{}\n", copyJSON[event], "{\"id\":0}\n{\"id\":0}\n"},
		{"PK\x03\x04\n", copyJSON[event], "seems to be a zip archive"},
		{"\"caf\xe9\"\n", copyJSON[string], "in:1: the line is not UTF-8"},
		{"caf\xe9\n", fromLines, "is not UTF-8"},
	} {
		got, err := runOnText(t, c.text, 0, c.build)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d, on %q: got %q, %v; want %q", i, c.text, got, err, c.want)
		}
	}
}

func TestABadLineOfJSONDoesNotSpoilTheNext(t *testing.T) {
	type count struct{ N int }
	const good = `{"N":1}` + "\n"
	bad := []string{`{"N":`, `{"N":2}}`, `{"N":"x"}`, `{"N":2} 3`, `"`, `7`, `{"N":2},`, `nul`}
	var printed strings.Builder
	result, err := thresh.Run(t.Context(), thresh.Config{
		Stdin: strings.NewReader(good + strings.Join(bad, "\n"+good) + "\n" + good), Stdout: &printed, SkipBadRecords: 100,
	}, func(job *thresh.Job) error {
		copyJSON[count](job, "-")
		return nil
	})
	if err != nil || int(result.Rejected) != len(bad) || printed.String() != strings.Repeat(good, len(bad)+1) {
		t.Errorf("got %q, %+v, %v", &printed, result, err)
	}
}
