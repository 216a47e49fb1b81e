import { Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import type { HeaderInput } from "../../api/generated";
import { Button } from "../../ui/Button";
import { TextField } from "../../ui/Form";
import { Chips } from "../../ui/layout";
import { createEmptyHeaders } from "./draft";

interface HeaderFieldsProps {
  /** Null leaves the stored headers unchanged. */
  values: HeaderInput[] | null;
  /** The names of the stored headers that can be kept. */
  storedNames: string[];
  onChange: (values: HeaderInput[] | null) => void;
}

export function HeaderFields({ values, storedNames, onChange }: HeaderFieldsProps): ReactNode {
  return (
    <fieldset className="field">
      <legend className="field-label">Custom headers</legend>
      {values?.map((header, index) => (
        <div key={index} className="header-row">
          {(["name", "value"] as const).map((part) => (
            <TextField
              key={part}
              name={`headers[${index}].${part}`}
              label={`Header ${index + 1} ${part}`}
              value={header[part]}
              onChange={(text) => onChange(values.with(index, { ...header, [part]: text }))}
            />
          ))}
          <Button
            variant="ghost"
            icon={Trash2}
            aria-label={`Remove header ${index + 1}`}
            onClick={() => onChange(values.toSpliced(index, 1))}
          />
        </div>
      ))}
      <div className="row">
        {values ? (
          <>
            <Button icon={Plus} onClick={() => onChange([...values, { name: "", value: "" }])}>
              Add header
            </Button>
            {storedNames.length > 0 && <Button onClick={() => onChange(null)}>Keep the stored headers</Button>}
          </>
        ) : (
          <>
            <Chips values={storedNames} />
            <Button onClick={() => onChange(createEmptyHeaders(storedNames))}>Replace headers</Button>
          </>
        )}
      </div>
      <p className="hint">Sent with every request. Values are stored encrypted and never shown again.</p>
    </fieldset>
  );
}
