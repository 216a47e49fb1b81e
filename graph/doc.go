// Package graph is gqlgen's executor for the schema, and its input and result types.
package graph

//go:generate go -C .. run github.com/99designs/gqlgen generate
