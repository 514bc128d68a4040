// Package parquet reads and writes Parquet files in a Thresh job. It is a package of its own so that other programs do
// not link the codecs.
//
// A record is a struct. Each exported field is the column of its name, or of the name in its `parquet:"name"` tag. The tag
// `parquet:"-"` leaves a field out, and the fields of an embedded struct count as the outer one's own.
//
//	bool, integers, floats     the same
//	string                     a string
//	[]byte, [N]byte            bytes
//	time.Time                  a timestamp in UTC, to the nanosecond, from 1678 to 2261; the zero time is null
//	encoding.TextMarshaler     a string, which is read by UnmarshalText
//	pointer                    what it points to, or null
//	slice, map, struct         a list, a map, a struct
//
// After a comma, a tag may give the type to write a value as, by a name that the thresh command's --types takes:
// `parquet:"day,date"` or `parquet:"price,decimal(12,2)"`. In a slice or a map it is that of the values. A value that the
// type cannot hold exactly fails the job. As a date or a timestamp, which have no zone, a time is what its own zone's clock shows.
//
// Parquet has no type for durations. A time.Duration is an integer like any other, whatever unit another program meant.
package parquet
