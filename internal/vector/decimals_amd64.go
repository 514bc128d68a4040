//go:build !purego

package vector

func decimals(dst []int64, cells []string, point byte) (count int) {
	if !hasAVX2 {
		return decimalsPortably(dst, cells, point)
	}
	for count < len(cells) {
		count += smallWholesAVX2(dst[count:], cells[count:])
		for end := min(count+mixedRun, len(cells)); count < end; count++ {
			if count += decimalsAVX2(dst[count:], cells[count:end], point, &digitMoves); count == end {
				break
			}
			if decimalsPortably(dst[count:], cells[count:count+1], point) == 0 {
				return count
			}
		}
	}
	return count
}

// mixedRun is how many cells are read one by one, after any that is not a small whole number.
const mixedRun = 32

// A shuffle says, for each of 16 lanes, which lane's byte goes there. One with the high bit set is given a zero.
type shuffle [MaxDecimal]byte

// digitMoves[size-1][at] moves the digits of a decimal to the last lanes. at is where its point is, or its size if it has
// none. A point that lacks digits on either side is moved too, so that the check for digits fails.
var digitMoves = func() (moves [MaxDecimal][2 * MaxDecimal]shuffle) {
	for size := 1; size <= MaxDecimal; size++ {
		for at := range size + 1 {
			from := size - 1
			for lane := MaxDecimal - 1; lane >= 0; lane, from = lane-1, from-1 {
				if from == at && at > 0 && at < size-1 {
					from--
				}
				moves[size-1][at][lane] = byte(from)
			}
		}
	}
	return moves
}()

// decimalsAVX2 also stops at a cell that is too near the end of its page to be loaded whole.
//
//go:noescape
func decimalsAVX2(dst []int64, cells []string, point byte, moves *[MaxDecimal][2 * MaxDecimal]shuffle) (count int)

// smallWholesAVX2 reads four cells at a time, for as long as all four are one to eight digits, and can be loaded.
//
//go:noescape
func smallWholesAVX2(dst []int64, cells []string) (count int)
