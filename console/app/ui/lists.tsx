import { ChevronLeft, ChevronRight, ListFilter, Pause, Play } from "lucide-react";
import { useEffect, useEffectEvent, useId, useState, type ComponentProps, type ReactNode } from "react";
import { useReconnecting } from "../api/socket";
import { Button } from "./Button";
import { Select, type Choice } from "./choices";
import { useUrlState } from "./urlState";

interface FilterInputProps extends ComponentProps<"input"> {
  /** The name of the query parameter that stores the value. */
  param: string;
  label: string;
}

/** A text filter that updates its query parameter after a 300 ms debounce. */
export function FilterInput({ param, label, ...input }: FilterInputProps): ReactNode {
  const id = useId();
  const urlState = useUrlState();
  const [inputText, setInputText] = useState<string>();
  const applyFilter = useEffectEvent((value: string) => {
    urlState.setFilters({ [param]: value });
    setInputText(undefined);
  });

  useEffect(() => {
    if (inputText === undefined) return;
    const timer = setTimeout(() => applyFilter(inputText), 300);
    return () => clearTimeout(timer);
  }, [inputText]);

  return (
    <div className="filter">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        type="search"
        autoComplete="off"
        autoCapitalize="none"
        spellCheck={false}
        value={inputText ?? urlState.get(param)}
        onChange={(event) => setInputText(event.target.value)}
        {...input}
      />
    </div>
  );
}

export function FilterSelect({
  param,
  label,
  choices,
}: {
  param: string;
  label: string;
  choices: Choice<string>[];
}): ReactNode {
  const id = useId();
  const urlState = useUrlState();
  return (
    <div className="filter">
      <label htmlFor={id}>{label}</label>
      <Select
        id={id}
        value={urlState.get(param)}
        choices={choices}
        onChange={(value) => urlState.setFilters({ [param]: value })}
      />
    </div>
  );
}

export function TimeFilters(): ReactNode {
  return (
    <>
      <FilterInput param="since" label="From" type="datetime-local" />
      <FilterInput param="until" label="Until" type="datetime-local" />
    </>
  );
}

interface FiltersProps {
  /** The filters that are always visible. */
  children: ReactNode;
  /** The collapsible filters, and the names of their query parameters. */
  advanced: ReactNode;
  advancedParams: string[];
}

export function Filters({ children, advanced, advancedParams }: FiltersProps): ReactNode {
  const urlState = useUrlState();
  const activeFilterCount = advancedParams.filter((param) => urlState.get(param)).length;
  const [open, setOpen] = useState(activeFilterCount > 0);
  return (
    <div className="filters" role="search">
      <div className="filter-row">
        {children}
        <Button icon={ListFilter} aria-expanded={open} onClick={() => setOpen(!open)}>
          More filters{activeFilterCount > 0 && ` (${activeFilterCount})`}
        </Button>
      </div>
      {open && <div className="filter-row">{advanced}</div>}
    </div>
  );
}

interface PaginationProps {
  /** The cursor of the next page; null or undefined on the last. */
  nextCursor: string | null | undefined;
  /** True while the current page loads, when nextCursor is still that of the previous page. */
  loading: boolean;
  labels?: [back: string, forward: string];
}

export function Pagination({ nextCursor, loading, labels = ["Newer", "Older"] }: PaginationProps): ReactNode {
  const { pageCursors, navigate } = useUrlState();
  if (!nextCursor && pageCursors.length === 0) return null;
  return (
    <nav className="pagination" aria-label="Pages">
      <span className="muted">Page {pageCursors.length + 1}</span>
      {pageCursors.length > 1 && <Button onClick={() => navigate({ page: "" })}>First page</Button>}
      <Button
        icon={ChevronLeft}
        disabled={pageCursors.length === 0}
        onClick={() => navigate({ page: pageCursors.slice(0, -1) })}
      >
        {labels[0]}
      </Button>
      <Button
        disabled={!nextCursor}
        onClick={() => nextCursor && !loading && navigate({ page: [...pageCursors, nextCursor] })}
      >
        {labels[1]}
        <ChevronRight />
      </Button>
    </nav>
  );
}

/** Shows whether a list updates live, with a button that freezes and resumes the updates. */
export function LiveToggle({ frozen, onChange }: { frozen: boolean; onChange: (frozen: boolean) => void }): ReactNode {
  const reconnecting = useReconnecting();
  const live = !frozen && !reconnecting;
  return (
    <div className="row">
      <span className={live ? "live-status active" : "live-status"}>
        {live ? "Live" : frozen ? "Frozen" : "Offline"}
      </span>
      <Button icon={frozen ? Play : Pause} onClick={() => onChange(!frozen)}>
        {frozen ? "Go live" : "Freeze"}
      </Button>
    </div>
  );
}
