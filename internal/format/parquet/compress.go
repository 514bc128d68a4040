package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var (
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	})
	errWrongSize = errors.New("it is not of the size that its header gives")
)

// decompress fills page exactly. Unlike parquet-go's own codecs it never makes more room, whatever the data claims.
func decompress(codec pq.CompressionCodec, page, packed []byte) (err error) {
	size := len(page)
	switch codec {
	case pq.Uncompressed:
		size = copy(page, packed)
	case pq.Snappy:
		if size, err = s2.DecodedLen(packed); err == nil && size == len(page) {
			_, err = s2.Decode(page, packed)
		}
	case pq.Gzip:
		var stream *gzip.Reader
		if stream, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			err = readExactly(stream, page)
		}
	case pq.Brotli:
		err = readExactly(brotli.NewReader(bytes.NewReader(packed)), page)
	case pq.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			var unpacked []byte
			unpacked, err = decoder.DecodeAll(packed, page[:0])
			size = len(unpacked)
		}
	case pq.Lz4, pq.Lz4Raw:
		if codec == pq.Lz4Raw || !decompressHadoopLZ4(page, packed) {
			size, err = lz4.UncompressBlock(packed, page)
		}
	default:
		check(&Fault{fmt.Sprintf("the Parquet file is compressed with %v, which Thresh cannot read", codec)})
	}
	if err == nil && size != len(page) {
		return errWrongSize
	}
	return err
}

func readExactly(stream io.Reader, page []byte) error {
	if _, err := io.ReadFull(stream, page); err != nil {
		return err
	}
	if more, err := io.CopyN(io.Discard, stream, 1); more == 0 && !errors.Is(err, io.EOF) {
		return err
	} else if more > 0 {
		return errWrongSize
	}
	return nil
}

// decompressHadoopLZ4 reads blocks that each follow their two sizes. Other writers have put one bare block under the same
// codec's name.
func decompressHadoopLZ4(page, packed []byte) (fits bool) {
	for len(packed) >= 8 {
		size, packedSize := int(binary.BigEndian.Uint32(packed)), int(binary.BigEndian.Uint32(packed[4:]))
		if packed = packed[8:]; size > len(page) || packedSize > len(packed) {
			return false
		}
		if n, err := lz4.UncompressBlock(packed[:packedSize], page[:size]); err != nil || n != size {
			return false
		}
		page, packed = page[size:], packed[packedSize:]
	}
	return len(page)+len(packed) == 0
}

// compressor returns the codec for a name that --compress takes, or Snappy for none, and a function that compresses a page,
// reusing dst.
func compressor(name string) (pq.CompressionCodec, func(dst, page []byte) []byte) {
	switch name {
	case "gzip":
		stream := gzip.NewWriter(nil)
		return pq.Gzip, func(dst, page []byte) []byte {
			packed := bytes.NewBuffer(dst[:0])
			stream.Reset(packed)
			_, _ = stream.Write(page) // a Buffer never fails
			_ = stream.Close()
			return packed.Bytes()
		}
	case "zstd":
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)) // the options are valid
		return pq.Zstd, func(dst, page []byte) []byte { return encoder.EncodeAll(page, dst[:0]) }
	}
	return pq.Snappy, func(dst, page []byte) []byte { return s2.EncodeSnappy(dst[:cap(dst)], page) }
}
