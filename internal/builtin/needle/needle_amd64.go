//go:build !purego

package needle

func (p *probe) index(text string) int {
	if len(text)-p.last < lanes {
		return p.indexPlain(text)
	}
	return indexVector(p, text)
}

// indexVector is indexPlain for a text with at least 16 places to try.
//
//go:noescape
func indexVector(p *probe, text string) int
