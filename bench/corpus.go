package main

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A corpus is JSON Lines of documents. Each says whether it was made as a copy, so grep gives the right answer.
var (
	corpus        = &dataset{name: "corpus.jsonl", size: 400 * megabyte, start: documents}
	smallCorpus   = &dataset{name: "small-corpus.jsonl", size: 80 * megabyte, start: documents}
	tenfoldCorpus = &dataset{name: "tenfold-corpus.jsonl", size: 4 * gigabyte, start: documents}

	cluster        = &dataset{name: "cluster.jsonl", rows: 100_000, start: oneCluster}
	tenfoldCluster = &dataset{name: "tenfold-cluster.jsonl", rows: 1_000_000, start: oneCluster}
	chain          = &dataset{name: "chain.jsonl", rows: 10_000, start: oneChain}
	tenfoldChain   = &dataset{name: "tenfold-chain.jsonl", rows: 100_000, start: oneChain}
)

const nearJob = "dedup --near text"

//go:embed jobs/near_duplicates.py
var datasketchScript string

func datasketch(d *dataset) command {
	return command{label: "datasketch", argv: []string{datasketchPython, "-c", datasketchScript, d.path()}, inputs: []*dataset{d}, output: toStdout}
}

func originals(d *dataset) command { return gnuGrep(`"copy": false`, d) }

// A writer makes documents in the way of Python's json module, of words with the frequencies of natural language.
type writer struct {
	source
	vocabulary []string
	zipf       *rand.Zipf
	written    int
}

func newWriter(s source) *writer {
	list := asciiVocabulary(s.scale)
	return &writer{source: s, vocabulary: list, zipf: rand.NewZipf(s.Rand, 1.07, 1, uint64(len(list)-1))}
}

// words has sentences and paragraphs, and now and then a character beyond ASCII.
func (w *writer) words(count int) []string {
	words := make([]string, count)
	for i := range words {
		switch words[i] = w.vocabulary[w.zipf.Uint64()]; w.IntN(100) {
		case 0:
			words[i] += `.\n`
		case 1:
			words[i] += "’s"
		case 2, 3, 4, 5, 6, 7:
			words[i] = strings.ToUpper(words[i][:1]) + words[i][1:] + ","
		}
	}
	return words
}

func (w *writer) appendDocument(dst []byte, words []string, isCopy bool) []byte {
	w.written++
	return fmt.Appendf(dst, `{"id": %d, "copy": %t, "text": "%s"}`+"\n", w.written, isCopy, strings.Join(words, " "))
}

// documents have 200 to 600 words. One in five is a copy of a recent one, perhaps with a word changed, a heading, or in
// capitals. That leaves the two so alike that any sound method finds them, and so the answer is certain.
func documents(s source) generator {
	w, recent := newWriter(s), make([][]string, 0, 1000)
	return func(dst []byte) []byte {
		if len(recent) == 0 || s.IntN(5) > 0 {
			words := w.words(s.between(200, 600))
			if len(recent) < cap(recent) {
				recent = append(recent, words)
			} else {
				recent[s.IntN(len(recent))] = words
			}
			return w.appendDocument(dst, words, false)
		}
		words := slices.Clone(recent[s.IntN(len(recent))])
		switch s.IntN(4) {
		case 0:
			words[s.IntN(len(words))] = "changed"
		case 1:
			words = append(w.words(4), words...)
		case 2:
			words = []string{strings.ReplaceAll(strings.ToUpper(strings.Join(words, "  ")), `\N`, `\n`)}
		}
		return w.appendDocument(dst, words, true)
	}
}

// oneCluster is the same 150 words, each time with another number after them.
func oneCluster(s source) generator {
	w := newWriter(s)
	page := w.words(150)
	return func(dst []byte) []byte {
		return w.appendDocument(dst, append(page[:150:150], strconv.Itoa(w.written)), w.written > 0)
	}
}

// oneChain moves along a text by a word at a time, so each document is like only its neighbours.
func oneChain(s source) generator {
	w := newWriter(s)
	page := w.words(200)
	return func(dst []byte) []byte {
		page = append(page[1:], w.words(1)...)
		return w.appendDocument(dst, page, w.written > 0)
	}
}
