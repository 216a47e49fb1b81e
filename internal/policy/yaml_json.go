package policy

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/rawjson"
)

// Schemas and examples are converted node by node, because decoding them into Go
// values would lose their key order and number literals.

// convertYAMLToJSON returns node as compact JSON, or nil if it is absent or null.
func convertYAMLToJSON(node *yaml.Node) (jsontext.Value, error) {
	if isNull(node) {
		return nil, nil
	}
	expanded, err := expandAliases(node)
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	if err := encodeNode(jsontext.NewEncoder(&buffer), expanded); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(buffer.Bytes()), nil
}

func encodeNode(encoder *jsontext.Encoder, node *yaml.Node) error {
	switch node.Kind {
	case yaml.MappingNode:
		err := encoder.WriteToken(jsontext.BeginObject)
		for pair := range slices.Chunk(node.Content, 2) {
			err = cmp.Or(err, encoder.WriteToken(jsontext.String(pair[0].Value)), encodeNode(encoder, pair[1]))
		}
		return cmp.Or(err, encoder.WriteToken(jsontext.EndObject))
	case yaml.SequenceNode:
		err := encoder.WriteToken(jsontext.BeginArray)
		for _, element := range node.Content {
			err = cmp.Or(err, encodeNode(encoder, element))
		}
		return cmp.Or(err, encoder.WriteToken(jsontext.EndArray))
	default:
		return encodeScalar(encoder, node)
	}
}

func encodeScalar(encoder *jsontext.Encoder, node *yaml.Node) error {
	switch node.ShortTag() {
	case "!!null":
		return encoder.WriteToken(jsontext.Null)
	case "!!bool":
		var value boolean
		if err := value.UnmarshalYAML(node); err != nil {
			return err
		}
		return encoder.WriteToken(jsontext.Bool(bool(value)))
	case "!!int", "!!float":
		number := jsontext.Value(node.Value)
		if number.Kind() != jsontext.KindNumber || !number.IsValid() {
			return &nodeError{node, fmt.Errorf("%q is not a JSON number; use decimal notation, or quote it to make it a string", node.Value)}
		}
		return encoder.WriteValue(number)
	default:
		return encoder.WriteToken(jsontext.String(node.Value))
	}
}

// convertJSONToYAML returns value as a flow-style node. A nil value becomes null.
func convertJSONToYAML(value jsontext.Value) yaml.Node {
	if value == nil {
		return yaml.Node{}
	}
	return *readNode(rawjson.NewReader(value))
}

func readNode(reader *rawjson.Reader) *yaml.Node {
	switch reader.PeekKind() {
	case jsontext.KindBeginObject:
		node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		for name := range reader.Members() {
			node.Content = append(node.Content, newScalarNode(name), readNode(reader))
		}
		return node
	case jsontext.KindBeginArray:
		node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for range reader.Elements() {
			node.Content = append(node.Content, readNode(reader))
		}
		return node
	default:
		return newScalarNode(reader.ReadValue())
	}
}

func newScalarNode(value jsontext.Value) *yaml.Node {
	if value.Kind() != jsontext.KindString {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(value)}
	}
	text, _ := rawjson.Unquote(value)
	return newQuotedNode(string(text))
}
