package table

import "github.com/thresh/thresh/internal/codec/decimal"

// A quantile is found as a group's numbers pass in order. Their count comes first, in the group's tally, so it need
// keep only the two that it lies between.
type quantile struct {
	*aggregate
	count, passed int64
	lower         int64          // the index of the first of the two
	part          decimal.Number // of the way from that one to the next
	value         decimal.Number
}

// start begins on a group with so many numbers.
func (q *quantile) start(count int64) {
	place := q.share.Mul(decimal.New(max(count-1, 0), 0))
	q.count, q.passed, q.part = count, 0, place.Rem(decimal.New(1, 0))
	q.lower, _ = place.Sub(q.part).Units(0)
}

// add takes the key of the next number, and how often that came.
func (q *quantile) add(key []byte, times int64) {
	first := q.passed
	switch q.passed += times; {
	case first <= q.lower && q.lower < q.passed:
		q.value = decimal.OfKey(key)
	case first == q.lower+1:
		q.value = q.value.Add(decimal.OfKey(key).Sub(q.value).Mul(q.part))
	}
}

func (q *quantile) result() string {
	if q.count == 0 {
		return ""
	}
	return q.value.Trimmed().String()
}
