package format

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

type Embedded struct {
	A, Hidden int8
	Deep      *string
}

// manyKinds has a field for most of what encoding/json treats in a way of its own.
type manyKinds struct {
	*Embedded
	A      string
	K      uint16 `json:"k"`
	É      float64
	Quoted int64 `json:"q,string"`
	Number json.Number
	Bytes  []byte
	Pair   [2]bool
	List   []*manyKinds
	ByInt  map[int]string
	When   time.Time
	Addr   netip.Addr
	Raw    json.RawMessage
	None   int `json:"-"`
}

type withInterface struct {
	manyKinds
	Any any
}

// sameAsStandard returns a check that one decoder, line after line, does what a fresh one of encoding/json does.
func sameAsStandard[T any]() func(t *testing.T, line string) (decoded bool) {
	d := newJSONDecoder[T]()
	var kept, keptWant T
	return func(t *testing.T, line string) bool {
		var want T
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		wantErr := decoder.Decode(&want)
		if !json.Valid([]byte(line)) {
			wantErr = JSONSyntaxError(line)
		}
		if err := d.decode(line); fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(d.record, want) {
			t.Fatalf("%s as %T:\n got %+v, %v\nwant %+v, %v", line, want, d.record, err, want, wantErr)
		}
		if !reflect.DeepEqual(kept, keptWant) {
			t.Fatalf("%s changed the record before it to %+v", line, kept)
		}
		if wantErr == nil {
			kept, keptWant = d.record, want
		}
		return wantErr == nil
	}
}

func decoderChecks() []func(*testing.T, string) bool {
	return []func(*testing.T, string) bool{
		sameAsStandard[manyKinds](), sameAsStandard[withInterface](), sameAsStandard[any](), sameAsStandard[map[string]float32](),
		sameAsStandard[struct{}](), sameAsStandard[map[string]string](),
	}
}

func randomRecord(rng *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	members := make([]string, rng.IntN(4))
	for i := range members {
		number := pick("0", "-0", "7", "-129", "65536", "1.0", "1e2", "0.1", "9223372036854775808", "1e999", "7.038531e-26")
		text := pick(`""`, `"x"`, `"7"`, `"\u00e9\ud83d\n"`, `"\ud83d\ude00"`, `"aGk="`, `"a\/\nb"`)
		members[i] = pick(
			`"A":`+text, `"a":`+text, `"\u0041":`+text, `"k":`+number, `"K":`+number, "\"\u212a\":"+number, `"é":`+number, `"hidden":`+number,
			`"deep":`+text, `"q":"`+number+`"`, `"q":`+text, `"number":`+pick(number, text), `"byteſ":`+text, `"Bytes":[1,`+number+`]`,
			`"pair":`+pick("[]", "[true]", "[true,true,1]"), `"ByInt":{"`+number+`":`+text+`}`, `"when":"2024-05-31T23:59:00+02:00"`,
			`"addr":`+pick(`"::1"`, `"\u003a:1"`, text), `"raw": `+randomJSON(rng, 1), `"none":1`, `"-":1`, `"any":`+randomJSON(rng, 1), `"x":`+randomJSON(rng, 1),
			`"`+pick("A", "k", "deep", "q", "number", "bytes", "pair", "list", "byint", "when", "addr", "raw", "any")+`":null`)
		if depth < 2 && rng.IntN(6) == 0 {
			members[i] = `"list":[` + randomRecord(rng, depth+1) + pick("", ",null", ","+randomRecord(rng, depth+1)) + "]"
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestDecoderAgreesWithEncodingJSON(t *testing.T) {
	rng, checks, decoded := rand.New(rand.NewPCG(11, 12)), decoderChecks(), 0
	for range 5000 {
		record := randomRecord(rng, 0)
		for _, line := range []string{record, TrimJSONLine(damage(rng, record))} {
			for i := 0; i < len(checks) && utf8.ValidString(line); i++ {
				if checks[i](t, line) && i == 0 {
					decoded++
				}
			}
		}
	}
	if decoded < 2000 {
		t.Errorf("only %d records could be decoded", decoded)
	}
}

func FuzzJSONDecoder(f *testing.F) {
	rng := rand.New(rand.NewPCG(13, 14))
	for range 50 {
		f.Add(randomRecord(rng, 0))
	}
	checks := decoderChecks()
	f.Fuzz(func(t *testing.T, line string) {
		for i, line := 0, TrimJSONLine(line); i < len(checks) && line != "" && utf8.ValidString(line); i++ {
			checks[i](t, line)
		}
	})
}
