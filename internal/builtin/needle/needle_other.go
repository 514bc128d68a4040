//go:build !amd64

package needle

func (p *probe) index(text string) int { return p.indexPlain(text) }
