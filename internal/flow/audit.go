package flow

import (
	"bytes"
	"fmt"

	"github.com/thresh/thresh/internal/codec"
)

// audited returns combine itself, unless the job is threshtest's. It then also tries, on each two values that meet,
// whether their order or their grouping matters.
func audited[V any](builder *Builder, values codec.Codec[V], combine func(V, V) V) func(V, V) V {
	report := builder.env.Trial.UnsafeCombiner
	if report == nil {
		return combine
	}
	place := callSite().place
	// Values are held in encoded form, since combine may change its arguments.
	decode := func(encoded []byte) (value V) {
		if err := values.Decode(encoded, &value, new(codec.Pool)); err != nil {
			panic(err)
		}
		return value
	}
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
				report(fmt.Errorf("%s: the function given to Combine is not %s: with a = %+v and b = %+v, %s = %+v but %s = %+v",
					place, law.name, x, y, law.left, decode(law.got), law.right, decode(law.want)))
				break
			}
		}
		return combine(x, y)
	}
}
