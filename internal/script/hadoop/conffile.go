package hadoop

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"strings"
)

// confFile is a file of keys, such as mapred-site.xml.
type confFile struct {
	XMLName    xml.Name                     `xml:"configuration"`
	Properties []property                   `xml:"property"`
	Others     []struct{ XMLName xml.Name } `xml:",any"`
}

// property gives each of its parts as an element or as an attribute.
type property struct {
	Name      string `xml:"name"`
	Value     string `xml:"value"`
	Final     string `xml:"final"`
	NameAttr  string `xml:"name,attr"`
	ValueAttr string `xml:"value,attr"`
	FinalAttr string `xml:"final,attr"`
}

// read sets the keys of the file that flag names. Unlike with -D, the last value wins under either of a key's names.
func (c *conf) read(flag, path string) error {
	text, err := os.ReadFile(localPath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return exitWith(exitFileNotFound, "%s: %w", flag, err)
	}
	var file confFile
	if err := cmp.Or(err, xml.Unmarshal(text, &file)); err != nil {
		return exitWith(exitConfiguration, "%s %s: %w", flag, path, err)
	}
	for _, p := range file.Properties {
		key := presentName(strings.TrimSpace(cmp.Or(p.Name, p.NameAttr)))
		if value := cmp.Or(p.Value, p.ValueAttr); value != "" && !c.final[key] { // to Hadoop, an empty value is none
			c.set(key, value)
		}
		if cmp.Or(p.Final, p.FinalAttr) == "true" {
			c.final[key] = true
		}
	}
	for _, other := range file.Others {
		if name := other.XMLName.Local; name == "include" || name == "configuration" {
			c.warn("%s %s: the keys of a nested <%s> are not read; give them in a -conf of their own", flag, path, name)
		}
	}
	return nil
}
