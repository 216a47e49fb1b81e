package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Aliases can make a short file expand exponentially or infinitely. The decoder does
// not limit the expansion of values that it leaves as nodes.
const (
	maxExpandedNodes = 1_000_000
	maxExpandedDepth = 200
)

// expandAliases returns a copy of node with its aliases and "<<" merge keys resolved.
// Merged keys follow a mapping's own keys.
func expandAliases(node *yaml.Node) (*yaml.Node, error) {
	return new(aliasExpander).expand(node, 0)
}

type aliasExpander struct{ nodeCount int }

func (e *aliasExpander) expand(node *yaml.Node, depth int) (_ *yaml.Node, err error) {
	if e.nodeCount++; e.nodeCount > maxExpandedNodes || depth > maxExpandedDepth {
		return nil, &nodeError{node, fmt.Errorf("the file expands to more than %d values or %d levels; check for an alias that contains itself",
			maxExpandedNodes, maxExpandedDepth)}
	}
	expanded := *cmp.Or(node.Alias, node)
	expanded.Content = slices.Clone(expanded.Content)
	for i, child := range expanded.Content {
		if expanded.Content[i], err = e.expand(child, depth+1); err != nil {
			return nil, err
		}
	}
	if expanded.Kind == yaml.MappingNode {
		expanded.Content, err = resolveMergeKeys(expanded.Content)
	}
	return &expanded, err
}

// resolveMergeKeys takes and returns a mapping's alternating keys and values.
func resolveMergeKeys(content []*yaml.Node) ([]*yaml.Node, error) {
	var resolved, sources []*yaml.Node
	keyLines := map[string]int{}
	for pair := range slices.Chunk(content, 2) {
		key, value := pair[0], pair[1]
		switch isMerge := key.ShortTag() == "!!merge"; {
		case isMerge && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case isMerge:
			sources = append(sources, value)
		case key.Kind != yaml.ScalarNode:
			return nil, &nodeError{key, errors.New("expected a scalar key, not a list or a mapping")}
		case keyLines[key.Value] != 0:
			return nil, &nodeError{key, fmt.Errorf("duplicate key %.60q, already defined on line %d", key.Value, keyLines[key.Value])}
		default:
			resolved, keyLines[key.Value] = append(resolved, key, value), key.Line
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return nil, &nodeError{source, errors.New("expected a mapping to merge")}
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if key := pair[0]; keyLines[key.Value] == 0 {
				resolved, keyLines[key.Value] = append(resolved, pair...), key.Line
			}
		}
	}
	return resolved, nil
}
