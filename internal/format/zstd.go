package format

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

// NeedsWindow reports whether reading f takes a decompression window from the ledger. Those of the other compressions
// are small and fixed.
func NeedsWindow(f plan.File) bool { return extension(f.Name) == ".zst" }

// zstdReader decompresses within the memory ledger. Each frame of a file names the window that its decoder must keep,
// so a decoder is made only once that much has been granted, and reads only the frames that fit it.
type zstdReader struct {
	ctx     context.Context
	account memory.Account
	frames  zstdFrames
	decoder *zstd.Decoder // nil while no window is held
	release func()
}

func newZstdReader(ctx context.Context, from io.Reader, account memory.Account) *zstdReader {
	frames := zstdFrames{from: bufio.NewReader(from)}
	frames.left = frames.frameHeaderSize()
	frames.window = frames.wanted
	return &zstdReader{ctx: ctx, account: account, frames: frames}
}

func (z *zstdReader) Read(p []byte) (n int, err error) {
	for {
		if z.decoder == nil {
			if z.release, err = z.account.Window(z.ctx, z.frames.window); err != nil {
				return 0, err
			}
			// At this concurrency the decoder starts no goroutine, and so needs no closing.
			z.decoder, err = zstd.NewReader(&z.frames, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(memory.MaxWindow))
			if err != nil {
				return 0, err
			}
		}
		if n, err = z.decoder.Read(p); !errors.Is(err, io.EOF) || z.frames.wanted <= z.frames.window {
			return n, err
		}
		z.close()
		if z.frames.window = z.frames.wanted; n > 0 {
			return n, nil
		}
	}
}

func (z *zstdReader) close() {
	if release := z.release; release != nil {
		z.decoder, z.release = nil, nil
		release()
	}
}

// zstdFrames passes compressed bytes on, and follows their headers to see where frames start. Before a frame that
// needs more than window, it pretends that the file has ended.
type zstdFrames struct {
	from   *bufio.Reader
	window int64
	wanted int64 // by the frame that it has stopped at

	left        int64 // bytes until the next header
	inFrame     bool  // that header is a block's, not a frame's
	hasChecksum bool  // the current frame ends in one
}

func (f *zstdFrames) Read(p []byte) (int, error) {
	if f.left == 0 {
		if f.inFrame {
			f.left = f.blockSize()
		} else if f.left = f.frameHeaderSize(); f.wanted > f.window {
			f.left, f.inFrame = 0, false
			return 0, io.EOF
		}
	}
	n, err := f.from.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	return n, err
}

// unknownSize lets the rest of a file through after a header that is cut short or damaged. The decoder says which.
const unknownSize = math.MaxInt64

func (f *zstdFrames) frameHeaderSize() int64 {
	const longestHeader = 18
	head, _ := f.from.Peek(longestHeader)
	var header zstd.Header
	switch {
	case header.Decode(head) != nil:
		return unknownSize
	case header.Skippable:
		return int64(header.HeaderSize) + int64(header.SkippableSize)
	case header.SingleSegment:
		header.WindowSize = header.FrameContentSize
	}
	const leastWindow = 1 << 20 // so that small frames of rising sizes can share a decoder
	f.wanted, f.inFrame, f.hasChecksum = int64(min(max(header.WindowSize, leastWindow), math.MaxInt64)), true, header.HasCheckSum
	return int64(header.HeaderSize)
}

// blockSize reads a block's header, as RFC 8878 lays it out: a bit for the frame's last block, two for the block's
// kind, and 21 for its size.
func (f *zstdFrames) blockSize() int64 {
	const headerSize, checksumSize, repeatedByte = 3, 4, 1
	head, err := f.from.Peek(headerSize)
	if err != nil {
		return unknownSize
	}
	header := int64(head[0]) | int64(head[1])<<8 | int64(head[2])<<16
	size := header >> 3
	if header>>1&3 == repeatedByte {
		size = 1
	}
	if f.inFrame = header&1 == 0; !f.inFrame && f.hasChecksum {
		size += checksumSize
	}
	return headerSize + size
}
