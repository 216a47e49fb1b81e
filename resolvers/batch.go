package resolvers

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/service"
)

// Nested fields are batched by reading their parents from the partial result,
// which needs no timer and runs a fixed number of queries. The libraries do not
// give that bound. gqlgen's batch resolvers group only the direct elements of
// one list, so edges { node { ... } } loads once per edge. dataloadgen waits
// 16 ms at each level, and on a busy machine it ran 8 to 28 statements for a
// query of TestNestedFieldsAreLoadedInBatches that takes 8 here.

// A batch is one field of an operation, loaded once for all of its parents.
type batch struct {
	list *graphql.FieldContext // the outermost list, which differs for each result of a subscription

	once          sync.Once
	valueByParent map[any]any
	err           error
}

// A batchRegistry holds an operation's latest batch for each response path.
type batchRegistry struct {
	mu     sync.Mutex
	byPath map[string]*batch
}

type batchRegistryKey struct{}

func withBatchRegistry(ctx context.Context) context.Context {
	return context.WithValue(ctx, batchRegistryKey{}, new(batchRegistry))
}

// clearBatches drops the loaded values once their result is serialized.
func clearBatches(ctx context.Context) {
	registry := ctx.Value(batchRegistryKey{}).(*batchRegistry)
	registry.mu.Lock()
	defer registry.mu.Unlock()
	registry.byPath = nil
}

// loadInBatch resolves the current field for parent. Inside a list, the first
// call for a response path calls load with every parent at that path, and the
// others share its result. A path has one set of arguments, so load may close
// over them. A parent that load omits gets the zero value.
func loadInBatch[P comparable, V any](ctx context.Context, parent P, load func(context.Context, []P) (map[P]V, error)) (V, error) {
	field := graphql.GetFieldContext(ctx)
	if list, path := locateField(field); list != nil {
		registry := ctx.Value(batchRegistryKey{}).(*batchRegistry)
		b := registry.getOrCreateBatch(list, path)
		b.once.Do(func() {
			parents := map[P]bool{}
			collectParents(parents, registry.getEnclosingValue(list, field))
			values, err := load(withRowBudget(ctx), slices.Collect(maps.Keys(parents)))
			b.valueByParent, b.err = make(map[any]any, len(parents)), err
			for p := range parents {
				b.valueByParent[p] = values[p]
			}
		})
		if value, ok := b.valueByParent[parent]; ok {
			return value.(V), b.err
		}
	}
	values, err := load(withRowBudget(ctx), []P{parent})
	return values[parent], err
}

// locateField returns the outermost list that contains field, or nil, and the field's response path without indexes.
func locateField(field *graphql.FieldContext) (list *graphql.FieldContext, path string) {
	for ; field != nil; field = field.Parent {
		if field.Index != nil {
			list = field.Parent
		} else if field.Field.Field != nil {
			path += "." + field.Field.Alias
		}
	}
	return list, path
}

func (r *batchRegistry) getOrCreateBatch(list *graphql.FieldContext, path string) *batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPath == nil {
		r.byPath = map[string]*batch{}
	}
	if b := r.byPath[path]; b == nil || b.list != list {
		r.byPath[path] = &batch{list: list}
	}
	return r.byPath[path]
}

// getEnclosingValue returns the value that contains the parents of field: the
// nearest batch among its ancestors, which has finished loading, or else the outermost list.
func (r *batchRegistry) getEnclosingValue(list, field *graphql.FieldContext) any {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ancestor := field.Parent; ancestor != list; ancestor = ancestor.Parent {
		_, path := locateField(ancestor)
		if b := r.byPath[path]; b != nil && b.list == list {
			return b
		}
	}
	return list.Result
}

// collectParents adds each non-nil P in container to parents. A container type
// that is missing here is still resolved correctly, with one load per parent.
func collectParents[P comparable](parents map[P]bool, container any) {
	switch container := container.(type) {
	case []P:
		for _, item := range container {
			collectParents(parents, item)
		}
	case *batch:
		for _, value := range container.valueByParent {
			collectParents(parents, value)
		}
	case []*graph.EventEdge:
		for _, edge := range container {
			collectParents(parents, edge.Node)
		}
	case []*graph.DeliveryEdge:
		for _, edge := range container {
			collectParents(parents, edge.Node)
		}
	case *service.Page[*db.LogEntry]:
		collectParents(parents, container.Items)
	case *service.Backlog:
		collectParents(parents, container.BlockedBy)
	case P:
		if container != *new(P) {
			parents[container] = true
		}
	}
}
