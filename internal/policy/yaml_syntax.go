package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseDocument returns the root of the only YAML document in text, with aliases
// expanded. The root of an empty file is null.
func parseDocument(text []byte) (*yaml.Node, error) {
	lines := slices.Collect(bytes.Lines(text))
	if i := slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }); i >= 0 {
		return nil, newLineError(i+1, nil, errors.New("invalid UTF-8"))
	}
	roots, err := parseDocuments(text)
	switch {
	case err != nil:
		i := findSyntaxErrorIndex(lines, err)
		message := syntaxErrorPrefix.ReplaceAllString(err.Error(), "")
		return nil, newLineError(i+1, nil, fmt.Errorf("not valid YAML: %s%s", message, getSyntaxHint(lines[i])))
	case len(roots) > 1:
		return nil, newLineError(roots[1].Line, nil, errors.New("a second YAML document starts here; remove the --- above it"))
	case len(roots) == 0:
		return new(yaml.Node), nil
	}
	root, err := expandAliases(roots[0])
	if err != nil {
		return nil, locateError(new(yaml.Node), err)
	}
	return root, nil
}

// parseDocuments returns the root of each non-empty document.
func parseDocuments(text []byte) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

var syntaxErrorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// findSyntaxErrorIndex bisects for the last line of the shortest prefix that fails with
// err. The parser's own line number is sometimes missing, and often the enclosing block's.
func findSyntaxErrorIndex(lines [][]byte, err error) int {
	return sort.Search(len(lines)-1, func(i int) bool {
		_, prefixErr := parseDocuments(bytes.Join(lines[:i+1], nil))
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
}

func getSyntaxHint(line []byte) string {
	switch {
	case bytes.ContainsRune(line, '\t'):
		return "; indent with spaces, not tabs"
	case bytes.ContainsRune(line, '*'):
		return `; a value that starts with * needs quotes, as in "*"`
	default:
		return ""
	}
}
