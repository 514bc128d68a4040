package parquet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// MaxPrecision is the most digits that other programs read in a decimal.
const MaxPrecision = 38

// TypeNames lists the usual names that ParseType takes, for a message.
const TypeNames = "string, int64, int32, double, float, decimal(P,S), bool, date, timestamp, timestamptz, bytes or json"

var (
	millis, micros, nanos = pq.TimeUnit{Value: &pq.MilliSeconds{}}, pq.TimeUnit{Value: &pq.MicroSeconds{}}, pq.TimeUnit{Value: &pq.NanoSeconds{}}

	// annotations pairs the logical types with the older way to write them, which a file may have alone.
	annotations = map[deprecated.ConvertedType]pq.LogicalTypeValue{
		deprecated.UTF8:            &pq.StringType{},
		deprecated.Enum:            &pq.EnumType{},
		deprecated.Json:            &pq.JsonType{},
		deprecated.Date:            &pq.DateType{},
		deprecated.TimeMillis:      &pq.TimeType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimeMicros:      &pq.TimeType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.TimestampMillis: &pq.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &pq.TimestampType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.Uint8:           &pq.IntType{BitWidth: 8},
		deprecated.Uint16:          &pq.IntType{BitWidth: 16},
		deprecated.Uint32:          &pq.IntType{BitWidth: 32},
		deprecated.Uint64:          &pq.IntType{BitWidth: 64},
		deprecated.Int8:            &pq.IntType{BitWidth: 8, IsSigned: true},
		deprecated.Int16:           &pq.IntType{BitWidth: 16, IsSigned: true},
	}
)

// The types of columns that are written. Each allows null.
var (
	StringType = leaf(pq.ByteArray, deprecated.UTF8)
	JSONType   = leaf(pq.ByteArray, deprecated.Json)
	BytesType  = leaf(pq.ByteArray)
	BoolType   = leaf(pq.Boolean)
	Int64Type  = leaf(pq.Int64)
	DoubleType = leaf(pq.Double)
	DateType   = leaf(pq.Int32, deprecated.Date)

	typesByName = map[string]Type{
		"string": StringType, "text": StringType, "json": JSONType, "bytes": BytesType, "bool": BoolType, "date": DateType,
		"int64": Int64Type, "int": Int64Type, "int32": leaf(pq.Int32), "int16": leaf(pq.Int32, deprecated.Int16), "int8": leaf(pq.Int32, deprecated.Int8),
		"uint64": leaf(pq.Int64, deprecated.Uint64), "uint32": leaf(pq.Int32, deprecated.Uint32),
		"uint16": leaf(pq.Int32, deprecated.Uint16), "uint8": leaf(pq.Int32, deprecated.Uint8),
		"double": DoubleType, "float64": DoubleType, "float": leaf(pq.Float), "float32": leaf(pq.Float),
		"timestamp": TimestampType(false, false), "timestamptz": TimestampType(true, false),
		"timestamp_ns": TimestampType(false, true), "timestamptz_ns": TimestampType(true, true),
	}
)

func leaf(physical pq.Type, annotation ...deprecated.ConvertedType) Type {
	e := pq.SchemaElement{Type: thrift.New(physical), RepetitionType: thrift.New(pq.Optional)}
	for _, converted := range annotation {
		e.ConvertedType, e.LogicalType.Value = thrift.New(converted), annotations[converted]
	}
	return Type{e}
}

// TimestampType returns that of instants in UTC, or else of times in no zone. They are to the microsecond or finer.
func TimestampType(inUTC, toNanoseconds bool) Type {
	logical := &pq.TimestampType{IsAdjustedToUTC: inUTC, Unit: micros}
	if toNanoseconds {
		logical.Unit = nanos
	}
	return leaf(pq.Int64).with(func(e *pq.SchemaElement) { e.LogicalType.Value = logical })
}

// DecimalType returns that of numbers with so many digits in all, and so many of them after the point.
func DecimalType(precision, scale int) Type {
	const int64Digits = 18
	return leaf(pq.Int64, deprecated.Decimal).with(func(e *pq.SchemaElement) {
		e.Precision, e.Scale = thrift.New(int32(precision)), thrift.New(int32(scale))
		if e.LogicalType.Value = (&pq.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}); precision > int64Digits {
			e.Type.Set(pq.FixedLenByteArray)
			e.TypeLength.Set(int32(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8)))
		}
	})
}

// ParseType returns the type of a name such as "int64" or "decimal(12,2)".
func ParseType(name string) (Type, error) {
	name = strings.ToLower(strings.Join(strings.Fields(name), ""))
	if t := typesByName[name]; t != nil {
		return t, nil
	}
	parts := regexp.MustCompile(`^decimal\((\d\d?),(\d\d?)\)$`).FindStringSubmatch(name)
	if parts == nil {
		return nil, fmt.Errorf("%q is no type: use %s", name, TypeNames)
	}
	precision, _ := strconv.Atoi(parts[1])
	if scale, _ := strconv.Atoi(parts[2]); 0 < precision && precision <= MaxPrecision && scale <= precision {
		return DecimalType(precision, scale), nil
	}
	return nil, fmt.Errorf("%s: a decimal has 1 to %d digits, and no more than that after the point", name, MaxPrecision)
}

func logicalTypeOf(e *pq.SchemaElement) pq.LogicalTypeValue {
	switch converted, has := e.ConvertedType.Get(); {
	case e.LogicalType.Value != nil || !has:
		return e.LogicalType.Value
	case converted == deprecated.Decimal:
		return &pq.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	default:
		return annotations[converted]
	}
}
