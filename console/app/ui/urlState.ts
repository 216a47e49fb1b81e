// Filters, pagination and open drawers are stored in the URL's query string, so that links and the browser history
// restore them.
import { useLocation } from "wouter";
import { useSearch } from "wouter/use-browser-location";

export interface UrlState {
  /** Returns the value of a query parameter, or "" if it is absent. */
  get: (name: string) => string;
  /** Returns the current URL with changes applied to its query parameters. The value "" removes a parameter. */
  buildHref: (changes: Record<string, string | string[]>) => string;
  navigate: (changes: Record<string, string | string[]>) => void;
  /** Applies changes and resets pagination, replacing the current history entry. */
  setFilters: (changes: Record<string, string>) => void;
  /** The cursor of each page after the first, up to and including the current page. */
  pageCursors: string[];
}

export function useUrlState(): UrlState {
  const [, navigate] = useLocation();
  const search = useSearch();
  const params = new URLSearchParams(search);

  // Read location.search at call time: filter input is debounced, so params may be stale.
  const buildHref: UrlState["buildHref"] = (changes) => {
    const nextParams = new URLSearchParams(location.search);
    for (const [name, values] of Object.entries(changes)) {
      nextParams.delete(name);
      for (const value of [values].flat()) if (value) nextParams.append(name, value);
    }
    return `~${location.pathname}${nextParams.size > 0 ? `?${nextParams}` : ""}`;
  };

  return {
    get: (name) => params.get(name) ?? "",
    buildHref,
    navigate: (changes) => navigate(buildHref(changes)),
    setFilters: (changes) => navigate(buildHref({ ...changes, page: "" }), { replace: true }),
    pageCursors: params.getAll("page"),
  };
}

/** Splits comma-separated text such as "a, b" into values. Returns undefined if there are none. */
export function parseList(text: string): string[] | undefined {
  const values = text
    .split(",")
    .map((value) => value.trim())
    .filter(Boolean);
  return values.length > 0 ? values : undefined;
}
