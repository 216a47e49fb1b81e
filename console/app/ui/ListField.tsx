import { X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Field, type FieldProps } from "./Form";

interface ListFieldProps extends FieldProps {
  values: string[];
  onChange: (values: string[]) => void;
  placeholder?: string;
}

const separator = /[,\r\n\t]/;

/** Edits a list of strings. Enter, a comma or blur appends the input text; pasted text is split on separators. */
export function ListField({ values, onChange, placeholder, ...field }: ListFieldProps): ReactNode {
  const [text, setText] = useState("");

  function addValues(inputText: string): void {
    const newValues = inputText
      .split(separator)
      .map((value) => value.trim())
      .filter(Boolean);
    if (newValues.length > 0) onChange([...new Set([...values, ...newValues])]);
    setText("");
  }

  return (
    <Field {...field}>
      {(control) => (
        <div className="list-input">
          {values.map((value) => (
            <span key={value} className="chip">
              {value}
              <button
                type="button"
                aria-label={`Remove ${value}`}
                onClick={() => onChange(values.filter((other) => other !== value))}
              >
                <X />
              </button>
            </span>
          ))}
          <input
            {...control}
            value={text}
            placeholder={values.length > 0 ? undefined : placeholder}
            autoComplete="off"
            autoCapitalize="none"
            spellCheck={false}
            onChange={({ target }) => (separator.test(target.value) ? addValues(target.value) : setText(target.value))}
            onBlur={() => addValues(text)}
            onPaste={(event) => {
              const pasted = event.clipboardData.getData("text");
              if (!separator.test(pasted)) return;
              event.preventDefault();
              addValues(text + pasted);
            }}
            onKeyDown={(event) => {
              if (event.key === "Backspace" && text === "" && !event.repeat) onChange(values.slice(0, -1));
              if (event.key !== "Enter" || event.nativeEvent.isComposing) return;
              event.preventDefault();
              addValues(text);
            }}
          />
        </div>
      )}
    </Field>
  );
}
