package similar

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

// minima is how many a signature has.
const minima = vector.Minima

// factors stand for the hash functions: each multiplies the hash of a run of words by its own. To change these, or any
// constant below, would change which documents are found.
var factors = func() (factors [minima]uint32) {
	random := rand.NewPCG(1, 2)
	for i := range factors {
		factors[i] = uint32(random.Uint64()>>32) | 1
	}
	return factors
}()

// blockSize is how much text is folded at a time, which bounds the memory for a long document.
const blockSize = 8 << 10

// signer makes the signature of one document after another.
type signer struct {
	ngram int

	// These are of the last document.
	words  int
	minima [minima]uint32 // if it has at least ngram words
	start  []byte         // its words, each with a zero after it, if it has fewer

	folded []byte
	marks  vector.Bitmap
	edges  []uint32
	hashes []uint64 // of the last ngram words, and then of those of a block
	run    uint64   // a polynomial of those ngram, which can be moved on by a word in constant time
	oldest uint64   // the factor that the first of them has by then
	runs   []uint32
}

const runFactor = 0x9e3779b97f4a7c15

func newSigner(ngram int) *signer {
	s := &signer{ngram: ngram, oldest: 1}
	for range ngram {
		s.oldest *= runFactor
	}
	return s
}

// sign takes in a document. Two ways to write an accent are the same to it.
func (s *signer) sign(text string) {
	s.words, s.start, s.folded, s.run = 0, s.start[:0], s.folded[:0], 0
	s.hashes = append(s.hashes[:0], make([]uint64, s.ngram)...)
	for i := range s.minima {
		s.minima[i] = math.MaxUint32
	}
	for text != "" {
		block, carried, mayDiffer := firstBlock(text), len(s.folded), false
		if s.folded, mayDiffer = fold(s.folded, block); mayDiffer && !norm.NFC.IsNormalString(block) {
			s.folded, _ = fold(s.folded[:carried], norm.NFC.String(block))
		}
		if text = text[len(block):]; text == "" {
			s.folded = append(s.folded, 0)
		}
		// The last word may go on in the next block.
		if end := bytes.LastIndexByte(s.folded[carried:], 0) + 1; end > 0 {
			s.folded = slices.Grow(s.folded, shortWord)
			s.addWords(s.folded[:carried+end])
			s.folded = s.folded[:copy(s.folded, s.folded[carried+end:])]
		}
	}
	if cap(s.folded) > memory.LongRecord { // after a very long word
		s.folded, s.marks, s.edges, s.start = nil, nil, nil, bytes.Clone(s.start)
	}
}

// firstBlock is the start of a text, up to a character that cannot combine with what is before it.
func firstBlock(text string) string {
	end := min(blockSize, len(text))
	for end < len(text) && (!utf8.RuneStart(text[end]) || !norm.NFC.PropertiesString(text[end:]).BoundaryBefore()) {
		end++
	}
	return text[:end]
}

// addWords takes folded text that ends in a zero, and has room for a short word beyond that.
func (s *signer) addWords(folded []byte) {
	edges := s.findEdges(folded)
	count := len(edges) / 2
	for i := 0; i < count && s.words+i < s.ngram-1; i++ {
		s.start = append(s.start, folded[edges[2*i]:edges[2*i+1]+1]...)
	}
	s.hashes, s.runs = slices.Grow(s.hashes, count)[:s.ngram+count], slices.Grow(s.runs[:0], count)[:count]
	hashWords(s.hashes[s.ngram:], folded, edges)

	run, oldest, leaving, runs := s.run, s.oldest, s.hashes[:count], s.runs[:count]
	for i, entering := range s.hashes[s.ngram:][:count] {
		run = run*runFactor + (entering - leaving[i]*oldest)
		runs[i] = uint32(run>>32) | 1 // an even one would lose bits in the products
	}
	incomplete := min(max(s.ngram-1-s.words, 0), count)
	vector.MinHash(&s.minima, &factors, runs[incomplete:])
	s.run, s.words, s.hashes = run, s.words+count, s.hashes[:copy(s.hashes, s.hashes[count:])]
}

// findEdges returns where each word starts, and then where it ends.
func (s *signer) findEdges(folded []byte) []uint32 {
	s.marks.Mark(memory.AsString(folded), 1, 0xff)
	var carry uint64
	count := 0
	for i, inWord := range s.marks {
		s.marks[i], carry = inWord^(inWord<<1|carry), inWord>>63
		count += bits.OnesCount64(s.marks[i])
	}
	s.edges = slices.Grow(s.edges[:0], count+vector.Slack)[:count+vector.Slack]
	return s.edges[:s.marks.Positions(s.edges)]
}

// shortWord is the most bytes that are hashed without a call.
const shortWord = 16

// wordMasks selects the first so many bytes.
var wordMasks = func() (masks [shortWord + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

func hashWords(hashes []uint64, folded []byte, edges []uint32) {
	folded, edges = folded[:cap(folded)], edges[:2*len(hashes)]
	for i := range hashes {
		start, size := edges[2*i], edges[2*i+1]-edges[2*i]
		if size > shortWord {
			hashes[i] = xxh3.Hash(folded[start:][:size])
			continue
		}
		word, masks := (*[shortWord]byte)(folded[start:]), &wordMasks[size]
		first, second := binary.LittleEndian.Uint64(word[:8])&masks[0], binary.LittleEndian.Uint64(word[8:])&masks[1]
		high, low := bits.Mul64(first^0xa0761d6478bd642f, second^0xe7037ed1a0b428db)
		hashes[i] = high ^ low
	}
}
