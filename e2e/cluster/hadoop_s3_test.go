//go:build services

package cluster

import (
	"archive/zip"
	"bytes"
	"errors"
	"testing"
	"testing/fstest"

	"github.com/thresh/thresh/internal/testenv/minio"
)

func TestHadoopRunsOnS3(t *testing.T) {
	s := newS3Sandbox(t)
	var zipped bytes.Buffer
	zipper := zip.NewWriter(&zipped)
	if err := errors.Join(zipper.AddFS(fstest.MapFS{"word": {Data: []byte("zipped\n")}}), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	s.Put("code/data.zip", zipped.Bytes())
	s.Put("code/map.sh", []byte("cat - data/word; echo $map_input_file"))
	s.Put("in/a", []byte("b\na\n"))
	const bucket = "s3a://" + minio.Bucket
	job := []string{"hadoop-streaming", "-D", "mapreduce.job.maps=1", "-files", bucket + "/code/map.sh", "-archives", bucket + "/code/data.zip#data",
		"-input", bucket + "/in/", "-output", bucket + "/out", "-mapper", "map.sh", "--workers=1"}
	s.Thresh(job...).OK()
	s.expectParts([]string{"a\t\nb\t\n" + minio.URL("in/a") + "\t\nzipped\t\n"})
	s.Thresh(job...).Exits(5, "already exists")
}
