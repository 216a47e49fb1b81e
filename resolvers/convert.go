package resolvers

import (
	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/service"
)

// nullIfZero resolves a nullable field that is stored as a plain value.
func nullIfZero[T comparable](value T) (*T, error) {
	if value == *new(T) {
		return nil, nil
	}
	return &value, nil
}

// nullIfNotFound resolves a nullable field that looks up one resource.
func nullIfNotFound[T any](value *T, err error) (*T, error) {
	if apierror.Is(err, apierror.NotFound) {
		return nil, nil
	}
	return value, err
}

func toOptional[T any](field graphql.Omittable[T]) service.Optional[T] {
	return service.Optional[T]{Value: field.Value(), IsSet: field.IsSet()}
}

func toEdges[Node, Edge any](nodes []Node, toEdge func(Node) Edge) []Edge {
	edges := make([]Edge, len(nodes))
	for i, node := range nodes {
		edges[i] = toEdge(node)
	}
	return edges
}
