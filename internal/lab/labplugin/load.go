// Package labplugin loads the Map and Reduce functions of a Go plugin written for the MIT lab.
package labplugin

import (
	"fmt"
	"plugin"
	"reflect"
	"strings"
	"unsafe"
)

// App is what a plugin exports. KV is the caller's own KeyValue, which need not be the plugin's.
type App[KV ~struct{ Key, Value string }] struct {
	Map    func(filename, contents string) []KV
	Reduce func(key string, values []string) string
}

// Load opens a plugin. If it cannot, the error says what to rebuild or mend.
func Load[KV ~struct{ Key, Value string }](path string) (App[KV], error) {
	var app App[KV]
	// Go's loader refuses some mismatches obscurely, and crashes on others.
	if err := checkBuild(path); err != nil {
		return app, err
	}
	loaded, err := plugin.Open(path)
	if err != nil {
		if _, name, ok := strings.Cut(err.Error(), "built with a different version of package "); ok {
			return app, fmt.Errorf("%s and this program hold different builds of package %s: "+
				"rebuild both from the same source with the same flags", path, name)
		}
		return app, err
	}

	var ok bool
	if app.Map, ok = asMap[KV](lookup(loaded, "Map")); !ok {
		return app, fmt.Errorf("%s must export func Map(filename, contents string) []mr.KeyValue", path)
	}
	if app.Reduce, ok = lookup(loaded, "Reduce").(func(string, []string) string); !ok {
		return app, fmt.Errorf("%s must export func Reduce(key string, values []string) string", path)
	}
	return app, nil
}

func lookup(loaded *plugin.Plugin, name string) plugin.Symbol {
	symbol, _ := loaded.Lookup(name) // a missing symbol is nil, which is of the wrong type
	return symbol
}

// asMap accepts a Map that returns any type laid out like KV. A type assertion would accept only KV itself, and so no
// plugin that was built against another module's package mr.
func asMap[KV ~struct{ Key, Value string }](symbol plugin.Symbol) (func(string, string) []KV, bool) {
	f := reflect.ValueOf(symbol)
	if f.Kind() != reflect.Func || f.Type().NumOut() != 1 {
		return nil, false
	}
	text, pairs := reflect.TypeFor[string](), f.Type().Out(0)
	if f.Type() != reflect.FuncOf([]reflect.Type{text, text}, []reflect.Type{pairs}, false) ||
		pairs.Kind() != reflect.Slice || !pairs.Elem().ConvertibleTo(reflect.TypeFor[KV]()) {
		return nil, false
	}
	return func(filename, contents string) []KV {
		result := f.Call([]reflect.Value{reflect.ValueOf(filename), reflect.ValueOf(contents)})[0]
		return unsafe.Slice((*KV)(result.UnsafePointer()), result.Len())
	}, true
}
