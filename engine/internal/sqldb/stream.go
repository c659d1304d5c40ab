package sqldb

import "github.com/apache/arrow-go/v18/arrow/array"

// Stream returns a reader of a source that is not on a connection of an [Engine].
func Stream(source *Source) array.RecordReader {
	return newReader(source, source.Close, func(err error) error { return err })
}
