package service

// deduplicate returns the first occurrence of each value, in order. It preserves nil.
func deduplicate[T comparable](values []T) []T {
	seen := make(map[T]bool, len(values))
	unique := values[:0:0]
	for _, value := range values {
		if !seen[value] {
			seen[value], unique = true, append(unique, value)
		}
	}
	return unique
}

func mapSlice[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// collectKeys returns the distinct keys of values.
func collectKeys[K comparable, V any](values []V, getKey func(V) K) []K {
	return deduplicate(mapSlice(values, getKey))
}

func indexBy[K comparable, V any](values []V, getKey func(V) K) map[K]V {
	index := make(map[K]V, len(values))
	for _, value := range values {
		index[getKey(value)] = value
	}
	return index
}

func groupBy[K comparable, V any](values []V, getKey func(V) K) map[K][]V {
	groups := map[K][]V{}
	for _, value := range values {
		groups[getKey(value)] = append(groups[getKey(value)], value)
	}
	return groups
}

// joinByKey maps each parent to the value that is stored under its key, if there is one.
func joinByKey[P, K comparable, V any](parents []P, getKey func(P) K, values map[K]V) map[P]V {
	joined := make(map[P]V, len(parents))
	for _, parent := range parents {
		if value, ok := values[getKey(parent)]; ok {
			joined[parent] = value
		}
	}
	return joined
}
