//go:build !amd64 || purego

package needle

func (p *probe) index(text string) int { return p.indexPlain(text) }
