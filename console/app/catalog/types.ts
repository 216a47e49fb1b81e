import type { EventTypeNameFragment } from "../api/generated";

/** Returns whether pattern matches every event type that otherPattern matches. Either may be an exact name. */
export function patternCovers(pattern: string, otherPattern: string): boolean {
  return pattern === otherPattern || (pattern.endsWith("*") && otherPattern.startsWith(pattern.slice(0, -1)));
}

export interface EventTypeGroup<T> {
  name: string;
  types: T[];
}

/** Returns the types whose name or description contains search, grouped by the first segment of the name. */
export function groupTypes<T extends EventTypeNameFragment>(types: T[], search: string): EventTypeGroup<T>[] {
  const searchTerm = search.trim().toLowerCase();
  const groups = new Map<string, EventTypeGroup<T>>();
  for (const type of types) {
    if (!`${type.name} ${type.description ?? ""}`.toLowerCase().includes(searchTerm)) continue;
    const [name = ""] = type.name.split(".");
    const group = groups.get(name) ?? { name, types: [] };
    group.types.push(type);
    groups.set(name, group);
  }
  return [...groups.values()];
}
