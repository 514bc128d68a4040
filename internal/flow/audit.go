package flow

import (
	"bytes"
	"fmt"

	"github.com/thresh/thresh/internal/codec"
)

// audited returns combine itself, unless the job is threshtest's. It then also tries, on each two values that meet,
// whether their order or their grouping matters.
func audited[V any](builder *Builder, name string, values codec.Codec[V], combine func(V, V) V) func(V, V) V {
	report := builder.env.Trial.UnsafeCombiner
	if report == nil {
		return combine
	}
	place := callSite().place
	decode := decoder(values)
	f := func(a, b []byte) []byte {
		combined := combine(decode(a), decode(b))
		return values.Append(nil, &combined)
	}
	return func(x, y V) V {
		a, b := values.Append(nil, &x), values.Append(nil, &y)
		ab := f(a, b)
		for _, law := range []struct {
			name, left, right string
			got, want         []byte
		}{
			{"commutative", "f(a, b)", "f(b, a)", ab, f(b, a)},
			{"associative", "f(f(a, b), b)", "f(a, f(b, b))", f(ab, b), f(a, f(b, b))},
			{"associative", "f(f(a, a), b)", "f(a, f(a, b))", f(f(a, a), b), f(a, ab)},
		} {
			if !bytes.Equal(law.got, law.want) {
				report(fmt.Errorf("%s: %s is not %s: with a = %+v and b = %+v, %s = %+v but %s = %+v",
					place, name, law.name, x, y, law.left, decode(law.got), law.right, decode(law.want)))
				break
			}
		}
		return combine(x, y)
	}
}

// auditedAdd is audited for the add of an Aggregate. To add a value must be to merge with an accumulator of it alone.
func auditedAdd[V, A any](builder *Builder, f *folding[V, A], add func(A, V) A) func(A, V) A {
	report := builder.env.Trial.UnsafeCombiner
	if report == nil {
		return add
	}
	place, total, value := callSite().place, decoder(f.totals), decoder(f.values)
	return func(x A, y V) A {
		a, v := f.totals.Append(nil, &x), f.values.Append(nil, &y)
		added, merged := add(x, y), f.merge(total(a), f.start(value(v)))
		if !bytes.Equal(f.totals.Append(nil, &added), f.totals.Append(nil, &merged)) {
			report(fmt.Errorf("%s: the functions given to Aggregate disagree: with a = %+v and v = %+v, add(a, v) = %+v but merge(a, add(zero(), v)) = %+v",
				place, total(a), value(v), added, merged))
		}
		return added
	}
}

// decoder is for values that an audit holds in encoded form, since a user's function may change its arguments.
func decoder[V any](values codec.Codec[V]) func(encoded []byte) V {
	return func(encoded []byte) (value V) {
		if err := values.Decode(encoded, &value, new(codec.Pool)); err != nil {
			panic(err)
		}
		return value
	}
}
