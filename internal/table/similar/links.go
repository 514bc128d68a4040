package similar

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh"
)

// ID names a document. Of two documents, the one with the lesser is the earlier.
type ID = uint64

// A Document is an ID and a text. Nothing keeps the text.
type Document = thresh.Pair[ID, string]

// A Link says that a document, its Key, is like an earlier one.
type Link = thresh.Pair[ID, ID]

// Wordless counts the documents that have no words, and so are like no other.
const Wordless = "documents without words"

// Method says which documents are alike.
type Method struct {
	Threshold float64 // the similarity from which nine pairs in ten, or more, are to be found
	Ngram     int     // the words in a run
}

// bandSize is the most minima that a band can have, if a pair at the threshold is to agree in some band nine times in ten.
func (m Method) bandSize() (size int) {
	for size = minima; size > 1; size-- {
		if missed := math.Pow(1-math.Pow(m.Threshold, float64(size)), float64(minima/size)); missed <= 0.1 {
			break
		}
	}
	return size
}

// leastAgreeing is how many minima a candidate must share. It is 2.5 standard deviations below the mean of a pair at the
// threshold, so the check loses hardly any of those.
func (m Method) leastAgreeing() int {
	mean := minima * m.Threshold
	return int(math.Round(mean - 2.5*math.Sqrt(mean*(1-m.Threshold))))
}

// A sketch is all that is needed of a document once it has been read.
type sketch struct {
	ID    ID
	Bands []uint64 // a hash of each
	// Check is the low two bytes of each minimum: those of two different minima are equal once in 30,000 times. A document
	// that is shorter than a run has a digest of its words instead, which is also its only band.
	Check []byte
}

const digestSize = 16

// alike compares the Checks of two sketches.
func alike(a, b []byte, leastAgreeing int) bool {
	if len(a) == digestSize || len(b) == digestSize {
		return string(a) == string(b)
	}
	agreeing := 0
	for i := range minima {
		if binary.LittleEndian.Uint16(a[2*i:]) == binary.LittleEndian.Uint16(b[2*i:]) {
			agreeing++
		}
	}
	return agreeing >= leastAgreeing
}

// sketcher is a task's scratch space.
type sketcher struct {
	*signer
	bandSize int
	sketch
}

// of returns the sketch of a document, which lasts until the next call. It has no bands if the document has no words.
func (s *sketcher) of(d Document) sketch {
	s.sign(d.Value)
	s.ID, s.Bands, s.Check = d.Key, s.Bands[:0], s.Check[:0]
	switch {
	case s.words == 0:
	case s.words < s.ngram:
		digest := xxh3.Hash128(s.start)
		s.Bands, s.Check = append(s.Bands, digest.Lo), binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(s.Check, digest.Lo), digest.Hi)
	default:
		var whole [4 * minima]byte
		for i, least := range s.minima {
			binary.LittleEndian.PutUint32(whole[4*i:], least)
			s.Check = binary.LittleEndian.AppendUint16(s.Check, uint16(least))
		}
		for band := range minima / s.bandSize {
			s.Bands = append(s.Bands, xxh3.HashSeed(whole[4*band*s.bandSize:][:4*s.bandSize], uint64(band)))
		}
	}
	return s.sketch
}

func (m Method) sketches(documents thresh.Data[Document]) thresh.Data[sketch] {
	sketchers := thresh.PerTask(func(*thresh.Task) (*sketcher, error) {
		return &sketcher{signer: newSigner(m.Ngram), bandSize: m.bandSize()}, nil
	})
	return thresh.FlatMap(documents, func(t *thresh.Task, d Document, emit func(sketch)) error {
		s, _ := sketchers.Get(t) // it cannot fail
		if sketch := s.of(d); len(sketch.Bands) > 0 {
			emit(sketch)
		} else {
			t.Count(Wordless, 1)
		}
		return nil
	})
}

// Links links documents to earlier ones that they are like. They must come in order of their IDs, which a shuffle keeps, so that
// the first to reach a bucket is its earliest. A document gets at most one link for each band, since Clusters needs no more.
func (m Method) Links(documents thresh.Data[Document]) thresh.Data[Link] {
	sketches := thresh.Named(m.sketches(documents), "sign")
	checks := thresh.Map(sketches, func(_ *thresh.Task, s sketch, emit func(ID, []byte)) error {
		emit(s.ID, s.Check)
		return nil
	})
	return confirm(candidates(sketches), checks, m.leastAgreeing())
}

// candidates links each document to the first in each of its buckets. A bucket is those that agree in one band.
func candidates(sketches thresh.Data[sketch]) thresh.Data[Link] {
	buckets := thresh.Map(sketches, func(_ *thresh.Task, s sketch, emit func(uint64, ID)) error {
		for _, band := range s.Bands {
			emit(band, s.ID)
		}
		return nil
	})
	repeated := thresh.Reduce(buckets, func(_ *thresh.Task, _ uint64, bucket *thresh.Values[ID], emit func(Link)) error {
		if bucket.Len() > 1 { // which few are
			linkToFirst(bucket, emit)
		}
		return nil
	})
	return thresh.Named(thresh.Distinct(thresh.Named(repeated, "buckets")), "candidates")
}

func linkToFirst(bucket *thresh.Values[ID], emit func(Link)) {
	first := ID(math.MaxUint64)
	for id := range bucket.All() { // in input order
		if first = min(first, id); id != first {
			emit(Link{Key: id, Value: first})
		}
	}
}

// confirm keeps the candidates whose checks agree. Without it, documents that only share a template would often be linked.
func confirm(candidates thresh.Data[Link], checks thresh.Data[thresh.Pair[ID, []byte]], leastAgreeing int) thresh.Data[Link] {
	// Each end of a candidate sends its check to a place that is named after both.
	type end = thresh.Pair[Link, []byte]
	ends := thresh.CoGroup(bothWays(candidates), checks, func(_ *thresh.Task, id ID, others *thresh.Values[ID], own *thresh.Values[[]byte], emit func(end)) error {
		if others.Len() > 0 {
			check := only(own)
			for other := range others.All() {
				emit(end{Key: Link{Key: max(id, other), Value: min(id, other)}, Value: check})
			}
		}
		return nil
	})
	return thresh.Named(thresh.Reduce(thresh.Named(ends, "look up"), func(_ *thresh.Task, link Link, two *thresh.Values[[]byte], emit func(Link)) error {
		if checks := slices.Collect(two.All()); alike(checks[0], checks[1], leastAgreeing) {
			emit(link)
		}
		return nil
	}), "compare")
}

// only is the value of a key that has just one.
func only[V any](values *thresh.Values[V]) (value V) {
	for value = range values.All() {
		break
	}
	return value
}

// bothWays gives each document all that it is linked with, earlier or later.
func bothWays(links thresh.Data[Link]) thresh.Data[thresh.Pair[ID, ID]] {
	return thresh.Map(links, func(_ *thresh.Task, link Link, emit func(ID, ID)) error {
		emit(link.Key, link.Value)
		emit(link.Value, link.Key)
		return nil
	})
}
