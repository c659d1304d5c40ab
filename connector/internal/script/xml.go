package script

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.starlark.net/starlark"
)

// An element is a dict: attributes have a prefix, text has a key of its own,
// and a repeated child is a list. One with only text is that text.
const (
	attrPrefix = "@"
	textKey    = "#text"
)

func (c call) xmlDecode() (starlark.Value, error) {
	var text data
	if err := c.unpack("text", &text); err != nil {
		return nil, err
	}
	return decodeElement(xml.NewDecoder(strings.NewReader(string(text))), nil, 0)
}

func decodeElement(d *xml.Decoder, attrs []xml.Attr, depth int) (starlark.Value, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the document %w", errDeep)
	}
	members := NewDict()
	for _, a := range attrs {
		members.Put(attrPrefix+a.Name.Local, a.Value)
	}
	var text strings.Builder
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) && members.Len() > 0 {
			return members.Dict, nil
		}
		if err != nil {
			return nil, fmt.Errorf("not XML: %w", err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			child, err := decodeElement(d, token.Attr, depth+1)
			if err == nil {
				err = addChild(members, token.Name.Local, child)
			}
			if err != nil {
				return nil, err
			}
		case xml.EndElement:
			if members.Len() == 0 {
				return starlark.String(text.String()), nil
			}
			if own := strings.TrimSpace(text.String()); own != "" {
				members.Put(textKey, own)
			}
			return members.Dict, nil
		}
	}
}

func addChild(members Dict, name string, child starlark.Value) error {
	switch earlier := Member(members.Dict, name).(type) {
	case starlark.NoneType:
		members.Put(name, child)
	case *starlark.List:
		return earlier.Append(child)
	default:
		members.Put(name, []any{earlier, child})
	}
	return nil
}

func (c call) xmlEncode() (starlark.Value, error) {
	var document *starlark.Dict
	if err := c.unpack("value", &document); err != nil {
		return nil, err
	}
	if _, err := ToGo(document); err != nil {
		return nil, fmt.Errorf("the value %w", err)
	}
	var out strings.Builder
	e := xml.NewEncoder(&out)
	for _, token := range contentTokens(document) {
		if err := e.EncodeToken(token); err != nil {
			return nil, err
		}
	}
	err := e.Close()
	return starlark.String(out.String()), err
}

func contentTokens(v starlark.Value) (tokens []xml.Token) {
	d, ok := v.(*starlark.Dict)
	if !ok {
		return []xml.Token{xml.CharData(texts(starlark.Tuple{v})[0])}
	}
	for key, value := range d.Entries() {
		if name := Text(key); name == textKey {
			tokens = append(tokens, contentTokens(value)...)
		} else if !strings.HasPrefix(name, attrPrefix) {
			tokens = append(tokens, elementTokens(name, value)...)
		}
	}
	return tokens
}

func elementTokens(name string, v starlark.Value) (tokens []xml.Token) {
	start := xml.StartElement{Name: xml.Name{Local: name}}
	switch v := v.(type) {
	case *starlark.Dict:
		for key, value := range v.Entries() {
			if attr, ok := strings.CutPrefix(Text(key), attrPrefix); ok {
				start.Attr = append(start.Attr, xml.Attr{Name: xml.Name{Local: attr}, Value: Text(value)})
			}
		}
	case starlark.Sequence:
		for item := range starlark.Elements(v) {
			tokens = append(tokens, elementTokens(name, item)...)
		}
		return tokens
	}
	return append(append([]xml.Token{start}, contentTokens(v)...), start.End())
}
