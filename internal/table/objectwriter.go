package table

// objectWriter holds the names of a row's cells, as cells. Any further cells are the members that a join passes on:
// the left's, and then the right's.
type objectWriter []string

func newObjectWriter(header []string) objectWriter { return stringCells(header) }

func (names objectWriter) append(dst []byte, cells []string) ([]byte, error) {
	dst = append(dst, '{')
	var taken nameSet
	for i, name := range names {
		dst = appendMember(dst, name, cells[i])
		taken.add(name)
	}
	for _, rest := range cells[len(names):] {
		for m := range members(rest) {
			m.name = taken.addDistinct(m.name, rightSuffix)
			dst = m.appendTo(dst)
		}
	}
	return append(dst[:len(dst)-1], '}', '\n'), nil
}
