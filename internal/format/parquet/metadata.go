package parquet

import pq "github.com/parquet-go/parquet-go/format"

// These are the parts of a footer that reading needs. parquet-go's own structures take several times the memory, and
// refuse a key that has no value, which the format allows.

type fileMeta struct {
	Schema              []pq.SchemaElement     `thrift:"2,required"`
	RowGroups           []groupMeta            `thrift:"4,required"`
	KeyValueMetadata    []keyValue             `thrift:"5,optional"`
	ColumnOrders        []pq.ColumnOrder       `thrift:"7,optional"`
	EncryptionAlgorithm pq.EncryptionAlgorithm `thrift:"8,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type groupMeta struct {
	Columns []chunkMeta `thrift:"1,required"`
	NumRows int64       `thrift:"3,required"`
}

type chunkMeta struct {
	FilePath string `thrift:"1,optional"`
	MetaData struct {
		Codec                pq.CompressionCodec `thrift:"4,required"`
		NumValues            int64               `thrift:"5,required"`
		TotalCompressedSize  int64               `thrift:"7,required"`
		DataPageOffset       int64               `thrift:"9,required"`
		DictionaryPageOffset int64               `thrift:"11,optional"`
		Statistics           struct {
			MaxValue []byte `thrift:"5,optional"`
			MinValue []byte `thrift:"6,optional"`
		} `thrift:"12,optional"`
	} `thrift:"3,optional"`
}
