// Package corpus generates documents with planted duplicates.
package corpus

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Document is one of a corpus. Those of a cluster are near-duplicates, or are joined by a chain of them.
type Document struct {
	Text    string
	Cluster int
}

// Line is a document as Python writes it in JSON Lines.
func Line(id int, text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return fmt.Sprintf(`{"id": %d, "text": %s}`+"\n", id, quoted)
}

// Writer makes up words with the frequencies of natural language.
type Writer struct {
	*rand.Rand
	zipf *rand.Zipf
}

// NewWriter returns one that always gives the same for a seed.
func NewWriter(seed uint64) *Writer {
	random := rand.New(rand.NewPCG(seed, 0))
	return &Writer{random, rand.NewZipf(random, 1.07, 1, 100_000)}
}

// Words returns so many.
func (w *Writer) Words(count int) []string {
	words := make([]string, count)
	for i := range words {
		words[i] = strconv.FormatUint(w.zipf.Uint64()*7919, 36)
	}
	return words
}

// edited has another word in one or two places.
func (w *Writer) edited(words []string) []string {
	words = slices.Clone(words)
	for range 1 + w.IntN(2) {
		words[w.IntN(len(words))] = w.Words(1)[0]
	}
	return words
}

// Generate returns at least so many documents, in random order. There are exact copies, small edits, added headings, other
// case and spacing, chains of up to 20 edits, one cluster of 3% of them all, and texts that share a third or two thirds with
// another and are no duplicates.
func Generate(seed uint64, count int) (documents []Document) {
	w, cluster := NewWriter(seed), 0
	add := func(words []string) { documents = append(documents, Document{strings.Join(words, " "), cluster}) }
	for giant := w.Words(300); len(documents) < count*3/100; {
		add(w.edited(giant))
	}
	for len(documents) < count {
		words := w.Words(300 + w.IntN(300))
		cluster++
		add(words)
		switch kind := w.IntN(20); kind {
		case 0:
			add(words)
		case 1:
			add(w.edited(words))
		case 2:
			add(slices.Concat(w.Words(8), words))
		case 3:
			add([]string{strings.ToUpper(strings.Join(words, ",\n\t"))})
		case 4:
			for range 1 + w.IntN(20) {
				words = w.edited(words)
				add(words)
			}
		case 5, 6:
			shared := len(words) * (kind - 4) / 3
			cluster++
			add(slices.Concat(words[:shared], w.Words(len(words)-shared)))
		}
	}
	w.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
	return documents
}
