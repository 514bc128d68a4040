package table

import (
	"errors"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// pairer is the reduce side of a join, for one attempt. A key's right rows arrive first, and are spooled. Its left rows
// then stream past them, so a key may be huge on both sides.
type pairer struct {
	*joining
	attempt *task.Attempt
	records *task.Groups
	rights  *shuffle.Spool
	send    func(result)
}

func (p *pairer) run() {
	a, records := p.attempt, p.records
	a.DescribeKey(func() (string, bool) {
		return keyInWords(memory.AsString(records.Key), p.left.columns[p.left.key[0]].spelt), true
	})
	var lefts, rights matchCounts
	for records.NextKey() {
		key, more := memory.AsString(records.Key), true
		for p.rights.Reset(); more && records.Record.Value[0]&fromRight != 0; more = records.NextValue() {
			a.Fail(p.rights.Add(records.Record.Value))
		}
		a.Fail(p.rights.Seal())
		only, hasOne := p.rights.Only()
		matched := more && p.rights.Len() > 0 && !hasEmptyCell(key, len(p.left.key))
		for ; more; more = records.NextValue() {
			switch lefts.add(1, matched); {
			case p.filters():
				if matched == (p.kind == Semi) {
					p.send(result{left: p.stripOf(records.Record.Value)})
				}
			case matched && hasOne:
				p.send(result{key, p.stripOf(records.Record.Value), p.stripOf(only)})
			case matched:
				p.sendPairs(key, p.stripOf(records.Record.Value))
			case p.left.unmatched:
				p.send(result{key, p.stripOf(records.Record.Value), p.right.blank})
			}
		}
		// Of a key that was divided, only the last piece answers for the right rows, which follow all the left ones.
		isLast := records.EndsKey()
		if isLast {
			rights.add(p.rights.Len(), matched)
		}
		if records.Complete() && isLast && !matched && p.right.unmatched {
			p.sendPairs(key, p.left.blank)
		}
	}
	leftRows.count(a, lefts)
	rightRows.count(a, rights)
}

// sendPairs sends the strip of a left row with that of each right row.
func (p *pairer) sendPairs(key, left string) {
	rights := p.rights.Cursor()
	for right, ok := rights.Next(); ok && p.attempt.Pulse() == nil; right, ok = rights.Next() {
		p.send(result{key, left, p.stripOf(right)})
	}
	p.attempt.Fail(rights.Err())
	rights.Close()
}

func (p *pairer) stripOf(value []byte) string { return stripOf(value, p.attempt) }

// stripOf is the strip in a record's value, which is about to be written.
func stripOf(value []byte, a *task.Attempt) string {
	if value[0]&unwritable != 0 {
		failToWrite(value, a)
	}
	return memory.AsString(value[1:])
}

func failToWrite(value []byte, a *task.Attempt) { a.FailRecord(errors.New(string(value[1:]))) }
