package ship

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

var (
	zipName = regexp.MustCompile(`(?i)\.(zip|jar)$`)
	tarName = regexp.MustCompile(`(?i)\.tar(\.gz|\.bz2|\.zst)?$`)
	tgzName = regexp.MustCompile(`(?i)\.tgz$`)
)

// addArchive adds what an archive holds, so that a damaged one is refused before any task runs.
func (p packer) addArchive(archive plan.File, folder string) error {
	if err := p.addEntry(tar.TypeDir, folder, ""); err != nil {
		return err
	}
	archive.Name = tgzName.ReplaceAllString(storage.WithoutQuery(archive.Path), ".tar.gz") // the name says how to decompress
	switch {
	case zipName.MatchString(archive.Name):
		return p.addZip(archive, folder)
	case tarName.MatchString(archive.Name):
		return p.addTar(archive, folder)
	}
	return errors.New("an archive must be a .zip, .jar, .tar, .tgz, .tar.gz, .tar.bz2 or .tar.zst")
}

func within(folder, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("its entry %q would lie outside it", name)
	}
	return path.Join(folder, name), nil
}

func (p packer) addTar(archive plan.File, folder string) error {
	file, err := format.Opener{Context: p.ctx, FS: p.files}.Bytes(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	return eachEntry(file, func(entry *tar.Header, contents io.Reader) error {
		if entry.Typeflag == tar.TypeXGlobalHeader {
			return nil
		}
		name, err := within(folder, entry.Name)
		if err != nil {
			return err
		}
		switch entry.Typeflag {
		case tar.TypeReg, tar.TypeGNUSparse:
			return p.addContents(name, entry.Size, contents)
		case tar.TypeDir, tar.TypeSymlink:
			return p.addEntry(entry.Typeflag, name, entry.Linkname)
		case tar.TypeLink:
			target, err := within(folder, entry.Linkname)
			if err != nil {
				return err
			}
			return p.addEntry(tar.TypeLink, name, target)
		}
		return fmt.Errorf("its entry %q is not a file, a folder or a link", entry.Name)
	})
}

func (p packer) addZip(archive plan.File, folder string) error {
	if storage.IsURL(archive.Path) { // a zip file is read from its end
		local, err := os.CreateTemp("", "thresh-archive-")
		if err != nil {
			return err
		}
		defer os.Remove(local.Name()) //nolint:errcheck // the copy is in the system's folder for such
		_, err = storage.CopyTo(p.ctx, p.files, local, archive.Path)
		if err := cmp.Or(err, local.Close()); err != nil {
			return err
		}
		archive.Path = local.Name()
	}
	entries, err := zip.OpenReader(archive.Path)
	if err != nil {
		return err
	}
	defer entries.Close() //nolint:errcheck // only read
	for _, entry := range entries.File {
		if err := p.addZipEntry(entry, folder); err != nil {
			return err
		}
	}
	return nil
}

func (p packer) addZipEntry(entry *zip.File, folder string) error {
	name, err := within(folder, entry.Name)
	if err != nil {
		return err
	}
	if entry.Mode().IsDir() {
		return p.addEntry(tar.TypeDir, name, "")
	}
	contents, err := entry.Open()
	if err != nil {
		return err
	}
	defer contents.Close()
	if entry.Mode()&fs.ModeSymlink == 0 {
		return p.addContents(name, int64(entry.UncompressedSize64), contents)
	}
	const maxPath = 4 << 10
	target, err := io.ReadAll(io.LimitReader(contents, maxPath))
	if err != nil {
		return err
	}
	return p.addEntry(tar.TypeSymlink, name, string(target))
}
