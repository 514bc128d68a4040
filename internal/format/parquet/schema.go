package parquet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/format/cell"
)

// maxDepth keeps the levels of a schema within a byte.
const maxDepth = 100

// Field is a column, or a part of one. Parquet has several ways to write a list, and a Field is the same for all.
type Field struct {
	Name   string
	Type   Type
	scalar // of a leaf

	shape    shape
	children []*Field // a struct's fields, a list's element, or a map's key and value
	member   string   // Name as a cell
	nullable bool
	// The field is not null where the definition level is at least defined, and a list or a map is not empty where it is
	// more. repeats is the repetition level of a list's or a map's entries after the first, and the most that a leaf has.
	defined, repeats uint8
	first, end       int      // its leaves, among all
	path             []string // of a leaf
}

type shape int

const (
	scalarShape shape = iota
	structShape
	listShape
	mapShape
)

// Type is a field's own part of a schema, as it is stored: its element, and then those within it.
type Type []pq.SchemaElement

func (t Type) with(change func(top *pq.SchemaElement)) Type {
	t = slices.Clone(t)
	change(&t[0])
	return t
}

// Named is t for a field of the given name.
func (t Type) Named(name string) Type { return t.with(func(top *pq.SchemaElement) { top.Name = name }) }

// Nullable is t, but allows null. An old kind of list cannot, and takes null for no entries.
func (t Type) Nullable() Type {
	return t.with(func(top *pq.SchemaElement) {
		if top.RepetitionType.V == pq.Required {
			top.RepetitionType.Set(pq.Optional)
		}
	})
}

// Required is t, but does not allow null.
func (t Type) Required() Type {
	return t.with(func(top *pq.SchemaElement) { top.RepetitionType.Set(pq.Required) })
}

// Field is t as a tree.
func (t Type) Field() *Field { return (&schemaParser{elements: t}).field(levels{}, false) }

// StructOf returns the type of a struct whose fields have the given named types.
func StructOf(fields ...Type) Type { return group(pq.Optional, nil, nil, fields...) }

// ListOf returns the type of a list.
func ListOf(element Type) Type {
	entries := group(pq.Repeated, nil, nil, element.Named("element"))
	return group(pq.Optional, &pq.ListType{}, new(deprecated.List), entries.Named("list"))
}

// MapOf returns the type of a map.
func MapOf(key, value Type) Type {
	entries := group(pq.Repeated, nil, nil, key.Required().Named("key"), value.Named("value"))
	return group(pq.Optional, &pq.MapType{}, new(deprecated.Map), entries.Named("key_value"))
}

func group(repetition pq.FieldRepetitionType, logical pq.LogicalTypeValue, converted *deprecated.ConvertedType, fields ...Type) Type {
	top := pq.SchemaElement{RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(len(fields)))}
	if top.LogicalType.Value = logical; converted != nil {
		top.ConvertedType.Set(*converted)
	}
	return append(Type{top}, slices.Concat(fields...)...)
}

// schemaParser reads a schema, whose elements are in the order of a walk through its tree.
type schemaParser struct {
	elements Type
	at       int
	leaves   []*Field
}

type levels struct {
	defined, repeats uint8
	path             []string
}

func parseSchema(elements []pq.SchemaElement) (fields, leaves []*Field) {
	p := &schemaParser{elements: elements, at: 1}
	for range elements[0].NumChildren.V {
		fields = append(fields, p.field(levels{}, false))
	}
	return fields, p.leaves
}

// field parses the element that comes next, and those within it. asEntry says that it is repeated, and that the caller
// has allowed for that.
func (p *schemaParser) field(outer levels, asEntry bool) *Field {
	start, e := p.at, &p.elements[p.at]
	f := &Field{Name: e.Name, member: cell.OfText(e.Name), first: len(p.leaves)}
	if len(outer.path) > maxDepth {
		check(&Fault{fmt.Sprintf("the schema is more than %d levels deep", maxDepth)})
	}
	if f.nullable = e.RepetitionType.V == pq.Optional; f.nullable {
		outer.defined++
	}
	f.defined, f.repeats = outer.defined, outer.repeats
	inner := levels{outer.defined, outer.repeats, append(slices.Clip(outer.path), e.Name)}
	switch {
	case e.RepetitionType.V == pq.Repeated && !asEntry: // a list with no group around it
		f.shape, f.repeats = listShape, f.repeats+1
		f.children = []*Field{p.field(levels{outer.defined + 1, f.repeats, outer.path}, true)}
	case e.Type.Valid && e.NumChildren.V == 0:
		p.at++
		f.scalar, f.path, p.leaves = scalarOf(e), inner.path, append(p.leaves, f)
	case e.NumChildren.V <= 0:
		check(&Fault{fmt.Sprintf("the group %q has no fields", e.Name)})
	case e.NumChildren.V == 1 && p.elements[start+1].RepetitionType.V == pq.Repeated && (isList(e) || isMap(e)):
		p.at++
		p.entries(f, isMap(e), levels{inner.defined + 1, inner.repeats + 1, inner.path})
	default:
		p.at++
		for f.shape = structShape; len(f.children) < int(e.NumChildren.V); {
			f.children = append(f.children, p.field(inner, false))
		}
	}
	f.Type, f.end = p.elements[start:p.at], len(p.leaves)
	return f
}

// entries parses the repeated element of a list or a map. Old writers made that the list's element itself.
func (p *schemaParser) entries(f *Field, ofMap bool, inner levels) {
	e := &p.elements[p.at]
	f.shape, f.repeats = listShape, inner.repeats
	switch fields := e.NumChildren.V; {
	case ofMap && fields == 2:
		f.shape = mapShape
	case fields != 1, !ofMap && (e.Name == "array" || e.Name == f.Name+"_tuple" || p.elements[p.at+1].RepetitionType.V == pq.Repeated):
		f.children = []*Field{p.field(inner, true)}
		return
	}
	p.at++
	for inner.path = append(slices.Clip(inner.path), e.Name); len(f.children) < int(e.NumChildren.V); {
		f.children = append(f.children, p.field(inner, false))
	}
}

func isList(e *pq.SchemaElement) bool {
	_, is := e.LogicalType.Value.(*pq.ListType)
	return is || e.ConvertedType == thrift.New(deprecated.List)
}

func isMap(e *pq.SchemaElement) bool {
	_, is := e.LogicalType.Value.(*pq.MapType)
	return is || e.ConvertedType == thrift.New(deprecated.Map) || e.ConvertedType == thrift.New(deprecated.MapKeyValue)
}

// Fields is those of a struct, and nil for any other field.
func (f *Field) Fields() []*Field {
	if f.shape != structShape {
		return nil
	}
	return f.children
}

// Inner is the fields of a struct, the element of a list, or the key and the value of a map.
func (f *Field) Inner() []*Field { return f.children }

// IsList reports whether the field is a list, whose cells are arrays.
func (f *Field) IsList() bool { return f.shape == listShape }

// IsMap reports whether the field is a map, whose cells are objects.
func (f *Field) IsMap() bool { return f.shape == mapShape }

// IsNullable reports whether the field itself may be null.
func (f *Field) IsNullable() bool { return f.nullable }

// String names the field's type. Two types of one name hold the same values, apart from nulls.
func (f *Field) String() string {
	var inner []string
	for _, child := range f.children {
		if f.shape == structShape {
			inner = append(inner, child.Name+": "+child.String())
		} else {
			inner = append(inner, child.String())
		}
	}
	if f.shape == scalarShape {
		return f.name
	}
	return [...]string{structShape: "struct", listShape: "list", mapShape: "map"}[f.shape] + "<" + strings.Join(inner, ", ") + ">"
}
