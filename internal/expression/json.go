package expression

import (
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/hookline/hookline/internal/rawjson"
)

// toCELValue converts one JSON value. An integer stays an integer if it fits in 64 bits.
func toCELValue(raw jsontext.Value) ref.Val {
	switch raw.Kind() {
	case jsontext.KindBeginObject:
		return &lazyObject{raw: raw}
	case jsontext.KindBeginArray:
		return readList(rawjson.NewReader(raw))
	case jsontext.KindString:
		text, _ := rawjson.Unquote(raw)
		return types.String(text)
	case jsontext.KindTrue:
		return types.True
	case jsontext.KindFalse:
		return types.False
	case jsontext.KindNull:
		return types.NullValue
	default:
		return toCELNumber(raw)
	}
}

// readList converts the reader's next array in one pass, however deeply its arrays nest.
func readList(reader *rawjson.Reader) ref.Val {
	var list []ref.Val
	for range reader.Elements() {
		if reader.PeekKind() == jsontext.KindBeginArray {
			list = append(list, readList(reader))
		} else {
			list = append(list, toCELValue(reader.ReadValue()))
		}
	}
	return types.NewRefValList(types.DefaultTypeAdapter, list)
}

func toCELNumber(raw []byte) ref.Val {
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return types.Int(n)
	}
	if n, err := strconv.ParseUint(string(raw), 10, 64); err == nil {
		return types.Uint(n)
	}
	f, _ := strconv.ParseFloat(string(raw), 64) // overflow yields ±Inf, which still compares correctly
	return types.Double(f)
}

// A lazyObject is a CEL map over the bytes of a JSON object, for one evaluation.
// The first maxScans lookups scan the object and later ones use an index. Members
// are converted lazily and cached. For a duplicate name, the last value wins.
type lazyObject struct {
	raw []byte

	scanned []lazyMember

	byName map[types.String]*lazyMember
	names  []ref.Val
}

const maxScans = 4

type lazyMember struct {
	name  types.String
	raw   []byte // nil when there is no such member
	value ref.Val
}

func (m *lazyMember) getValue() (ref.Val, bool) {
	if m == nil || m.raw == nil {
		return nil, false
	}
	if m.value == nil {
		m.value = toCELValue(m.raw)
	}
	return m.value, true
}

func (o *lazyObject) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return nil, false
	}
	for i := range o.scanned {
		if o.scanned[i].name == name {
			return o.scanned[i].getValue()
		}
	}
	if len(o.scanned) == maxScans {
		return o.buildIndex().byName[name].getValue()
	}
	found := lazyMember{name: name}
	reader := rawjson.NewReader(o.raw)
	for quoted := range reader.Members() {
		value := reader.ReadValue()
		if text, _ := rawjson.Unquote(quoted); string(text) == string(name) {
			found.raw = value
		}
	}
	o.scanned = append(o.scanned, found)
	return o.scanned[len(o.scanned)-1].getValue()
}

func (o *lazyObject) buildIndex() *lazyObject {
	if o.byName == nil {
		o.byName = map[types.String]*lazyMember{}
		reader := rawjson.NewReader(o.raw)
		for quoted := range reader.Members() {
			text, _ := rawjson.Unquote(quoted)
			name := types.String(text)
			if o.byName[name] == nil {
				o.names = append(o.names, name)
			}
			o.byName[name] = &lazyMember{name: name, raw: reader.ReadValue()}
		}
	}
	return o
}

func (o *lazyObject) Get(key ref.Val) ref.Val {
	if value, found := o.Find(key); found {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (o *lazyObject) Contains(key ref.Val) ref.Val {
	_, found := o.Find(key)
	return types.Bool(found)
}

func (o *lazyObject) Size() ref.Val { return types.Int(len(o.buildIndex().names)) }

func (o *lazyObject) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, o.buildIndex().names).Iterator()
}

func (o *lazyObject) Equal(other ref.Val) ref.Val {
	otherMap, ok := other.(traits.Mapper)
	if !ok || o.Size() != otherMap.Size() {
		return types.False
	}
	for _, name := range o.names {
		if value, found := otherMap.Find(name); !found || types.Equal(o.Get(name), value) != types.True {
			return types.False
		}
	}
	return types.True
}

func (o *lazyObject) ConvertToType(t ref.Type) ref.Val {
	switch t {
	case types.MapType:
		return o
	case types.TypeType:
		return types.MapType
	default:
		return types.NewErr("cannot convert an object to %s", t.TypeName())
	}
}

func (*lazyObject) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert an object to %v", t)
}

func (*lazyObject) Type() ref.Type { return types.MapType }
func (o *lazyObject) Value() any   { return o }
