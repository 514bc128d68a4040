package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellGetsTheWordsBack(t *testing.T) {
	words := []string{"plain", "", "it's $HOME", "--flag=a b", "two\nlines\n", "\x1b[2J\r", "caf\xe9", "\u202eé"}
	line := Join(append([]string{"printf", `%s\0`}, words...))
	if strings.ContainsAny(line, "\x1b\r\u202e") || strings.Contains(line, "\xe9") {
		t.Errorf("%q would not survive a terminal", line)
	}
	got, err := exec.Command("sh", "-c", line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
