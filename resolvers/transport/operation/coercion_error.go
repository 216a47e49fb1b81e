package operation

import (
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/internal/apierror"
)

// A coercionError describes a value that does not match its GraphQL type. Its path is built while
// the recursion unwinds, so valid values allocate no path.
type coercionError struct {
	code   apierror.Code
	reason string
	path   ast.Path
}

func newCoercionError(format string, args ...any) *coercionError {
	return &coercionError{code: apierror.InvalidInput, reason: fmt.Sprintf(format, args...)}
}

func (e *coercionError) prependPath(parent ast.PathElement) *coercionError {
	e.path = slices.Insert(e.path, 0, parent)
	return e
}

func (e *coercionError) toAPIError(variable string) error {
	path := e.prependPath(ast.PathName(variable)).path
	return apierror.New(e.code, "Variable $%s %s.", path, e.reason).At(FormatFieldPath(path))
}

// FormatFieldPath returns the apierror.Error.Field for a path that starts at an argument or a variable. The
// name of a top-level input object is omitted: "input.url" becomes "url", while "inputs[3].type" is
// unchanged.
func FormatFieldPath(path ast.Path) string {
	if len(path) > 1 {
		if _, isName := path[1].(ast.PathName); isName {
			path = path[1:]
		}
	}
	return path.String()
}
