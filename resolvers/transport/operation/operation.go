// Package operation turns a GraphQL request into an operation that is safe to
// execute: parsed, validated, within the limits, and with its variables
// coerced.
//
// It replaces gqlgen's executor front end for two reasons. gqlgen decodes variables and inline
// literals into maps, which loses the key order and escapes of an event's data; here an input of
// the JSON scalar is never decoded, and is returned as a jsontext.Value. And gqlgen checks
// complexity only after validation, whose cost a token limit alone does not bound; here depth and
// fragment expansion limits apply before validation.
//
// Every error is an *apierror.Error, or a gqlerror.List whose members wrap one.
package operation

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/internal/apierror"
)

// PersistedQueryNotFound is the error code for an unknown persisted query hash. The client must retry with
// the query text. Apollo's automatic persisted queries protocol defines the value.
const PersistedQueryNotFound apierror.Code = "PERSISTED_QUERY_NOT_FOUND"

// largeDocumentBytes is the size above which a document is not assumed to be shared through the cache.
const largeDocumentBytes = 256 << 10

// An Operation is ready for execution by gqlgen. Its ASTs are shared between requests and must not
// be modified.
type Operation struct {
	Document   *ast.QueryDocument
	Definition *ast.OperationDefinition
	Variables  map[string]any

	// SizeBytes estimates the memory of the decoded variables, with every reference expanded, and of
	// a large document.
	SizeBytes int
}

// A Compiler prepares operations for one schema and caches the validated documents. It is safe for
// concurrent use.
type Compiler struct {
	schema *ast.Schema
	cache  *documentCache
}

// NewCompiler returns a Compiler for schema.
func NewCompiler(schema *ast.Schema) *Compiler {
	return &Compiler{schema: schema, cache: newDocumentCache()}
}

// Prepare validates r and returns the operation that it selects. The operation's JSON inputs alias
// r.Variables.
func (c *Compiler) Prepare(r Request) (Operation, error) {
	doc, err := c.getDocument(r)
	if err != nil {
		return Operation{}, err
	}
	plan, err := doc.findPlan(r.Name)
	if err != nil {
		return Operation{}, err
	}
	variables, sizeBytes, err := plan.bindVariables(c.schema, r.Variables)
	if err != nil {
		return Operation{}, err
	}
	if err := plan.checkCost(variables); err != nil {
		return Operation{}, err
	}
	if doc.sizeBytes > largeDocumentBytes {
		sizeBytes += doc.sizeBytes
	}
	return Operation{Document: doc.tree, Definition: plan.definition, Variables: variables, SizeBytes: sizeBytes}, nil
}

// getDocument returns the document of r, compiling it on a cache miss. The cache key is the query's
// SHA-256, so one cache serves both repeated and persisted queries.
func (c *Compiler) getDocument(r Request) (*document, error) {
	key, err := r.computeDigest()
	if err != nil {
		return nil, err
	}
	if doc, ok := c.cache.get(key); ok {
		return doc, nil
	}
	if len(r.Query) == 0 {
		return nil, apierror.New(PersistedQueryNotFound, "PersistedQueryNotFound")
	}
	doc, err := compileDocument(c.schema, string(r.Query))
	if err != nil {
		return nil, err
	}
	c.cache.add(key, doc)
	return doc, nil
}

func (r Request) computeDigest() (digest, error) {
	if len(r.Query) > maxQueryBytes {
		return digest{}, newTooLargeError("The query is longer than %d MiB. Send large values as variables.", maxQueryBytes>>20)
	}
	if len(r.Query) == 0 {
		key, err := hex.DecodeString(r.Hash)
		if err != nil || len(key) != sha256.Size {
			return digest{}, apierror.Invalid("extensions", "sha256Hash must be 64 hexadecimal digits.")
		}
		return digest(key), nil
	}
	key := sha256.Sum256(r.Query)
	if r.Hash != "" && !strings.EqualFold(r.Hash, hex.EncodeToString(key[:])) {
		return digest{}, apierror.Invalid("extensions", "sha256Hash is not the SHA-256 of the query.")
	}
	return key, nil
}
