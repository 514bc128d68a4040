package format

import (
	"archive/tar"
	"archive/zip"
	"io"
	"strings"
	"testing"
)

func tarred(kind tar.Format, text string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: "a.csv", Size: int64(len(text)), Format: kind})
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestPackingGoesByTheFirstBytes(t *testing.T) {
	var zipped strings.Builder
	w := zip.NewWriter(&zipped)
	_, _ = w.Create("a.csv")
	_ = w.Close()
	samples := compressedSamples()
	for _, c := range []struct{ name, data, want, advice string }{
		{"log.1", samples["in.GZ"], "gzip data", "ends in .gz"},
		{"in.csv", samples["in.zst"], "zstd data", "ends in .zst"},
		{"in", strings.Replace(twoLinesBzip2, "h9", "h1", 1), "bzip2 data", "ends in .bz2"},
		{"in", samples["in.deflate"], "zlib data", "ends in .deflate"},
		{"twice.gz", gzipped(samples["in.GZ"]), "gzip data", "export it"},
		{"in", tarred(tar.FormatUSTAR, "k\n"), "a tar archive", "export it"},
		{"in.tar.gz", gzipped(tarred(tar.FormatGNU, "k\n")), "a tar archive", "export it"},
		{"in.csv", zipped.String(), "a zip archive", "export it"},
		{"in.XLSX", zipped.String(), "a workbook", "export it"},
		{"text.zip", "PK,ustar\nBZh9,PAR1\n", "", ""},
		{"in.gz", samples["in.GZ"], "", ""},
	} {
		fs := newFS(c.name, c.data)
		for _, r := range fs.ranges(7) {
			if r.Start > 0 && IsCompressed(r.File) {
				break // such a file is never cut
			}
			lines, err := fs.opener(t.Context(), Options{}).Lines(r)
			if err != nil {
				t.Fatal(err)
			}
			if got := lines.Packing(); got.Name != c.want || !strings.Contains(got.Advice, c.advice) || lines.Close() != nil {
				t.Fatalf("%s from %d is %+v, want %s", c.name, r.Start, got, c.want)
			}
			rows, err := fs.opener(t.Context(), Options{}).Rows(r, commas, nil)
			if err == nil {
				_ = rows.Close()
			}
			if refused := isDataError(err) && strings.Contains(err.Error(), c.want); refused != (c.want != "") || fs.open != 0 {
				t.Fatalf("%s from %d as a table: %v, with %d files open", c.name, r.Start, err, fs.open)
			}
		}
	}
}
