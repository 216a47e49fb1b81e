import { useState, type ReactNode } from "react";
import { EventTypeNamesDocument } from "../../api/generated";
import { useApiQuery } from "../../api/queries";
import { groupTypes, patternCovers } from "../../catalog/types";
import { useOrganization } from "../../shell/session";
import { ChoiceInput } from "../../ui/choices";
import { ListField } from "../../ui/ListField";
import { QueryBoundary } from "../../ui/states";

interface EventTypePickerProps {
  values: string[];
  onChange: (values: string[]) => void;
}

/** Test events bypass filters, so their type is not selectable. */
function isFilterable({ name }: { name: string }): boolean {
  return name !== "webhook.ping";
}

/** Selects event types or groups from the catalog, or accepts names and patterns as text. */
export function EventTypePicker({ values, onChange }: EventTypePickerProps): ReactNode {
  const result = useApiQuery(EventTypeNamesDocument, { organizationId: useOrganization().id });
  const [search, setSearch] = useState("");

  function renderOption(pattern: string, hint: ReactNode): ReactNode {
    const isCovered = values.some((value) => value !== pattern && patternCovers(value, pattern));
    return (
      <ChoiceInput
        key={pattern}
        label={<code>{pattern}</code>}
        hint={hint}
        checked={isCovered || values.includes(pattern)}
        disabled={isCovered}
        onChange={({ target }) => {
          const otherPatterns = values.filter((value) => !patternCovers(pattern, value));
          onChange(target.checked ? [...otherPatterns, pattern] : otherPatterns);
        }}
      />
    );
  }

  return (
    <>
      <ListField
        name="eventTypes"
        label="Event types"
        placeholder="Select types below, or type a name or a pattern such as order.*"
        values={values}
        onChange={onChange}
      />
      <div className="picker">
        <input
          type="search"
          aria-label="Search the catalog"
          placeholder="Search the catalog"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
        <div className="picker-list" role="group" aria-label="Catalog" tabIndex={0}>
          {renderOption("*", "Every type, future ones too")}
          <QueryBoundary result={result}>
            {({ eventTypes }) =>
              groupTypes(eventTypes.filter(isFilterable), search).map(({ name, types }) => (
                <div key={name} className="picker-group">
                  {types.some((type) => type.name !== name) && renderOption(`${name}.*`, "The whole group")}
                  <div>
                    {types.map((type) =>
                      renderOption(type.name, `${type.deprecated ? "Deprecated. " : ""}${type.description ?? ""}`),
                    )}
                  </div>
                </div>
              ))
            }
          </QueryBoundary>
        </div>
      </div>
    </>
  );
}
