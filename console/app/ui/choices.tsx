import { useId, type ComponentProps, type ReactNode } from "react";
import { Field, type FieldProps } from "./Form";

export interface Choice<T> {
  value: T;
  label: string;
  hint?: string;
}

interface ChoiceProps<T> {
  value: T;
  choices: readonly Choice<T>[];
  onChange: (value: T) => void;
}

export function Select<T extends string>({
  value,
  choices,
  onChange,
  ...select
}: ChoiceProps<T> & Omit<ComponentProps<"select">, "onChange">): ReactNode {
  return (
    <select value={value} onChange={(event) => onChange(event.target.value as T)} {...select}>
      {choices.map((choice) => (
        <option key={choice.value} value={choice.value}>
          {choice.label}
        </option>
      ))}
    </select>
  );
}

export function SelectField<T extends string>({
  value,
  choices,
  onChange,
  ...field
}: FieldProps & ChoiceProps<T>): ReactNode {
  return (
    <Field {...field}>{(control) => <Select value={value} choices={choices} onChange={onChange} {...control} />}</Field>
  );
}

export function RadioGroup<T extends string>({
  label,
  value,
  choices,
  onChange,
}: ChoiceProps<T> & { label: string }): ReactNode {
  const groupName = useId();
  return (
    <fieldset className="field">
      <legend className="field-label">{label}</legend>
      <div className="radio-group">
        {choices.map((choice) => (
          <ChoiceInput
            key={choice.value}
            type="radio"
            name={groupName}
            label={choice.label}
            hint={choice.hint}
            checked={choice.value === value}
            onChange={() => onChange(choice.value)}
          />
        ))}
      </div>
    </fieldset>
  );
}

/** A checkbox or a radio button with a label and an optional hint. */
export function ChoiceInput({
  label,
  hint,
  ...input
}: ComponentProps<"input"> & { label: ReactNode; hint?: ReactNode }): ReactNode {
  return (
    <label className="option">
      <input type="checkbox" {...input} />
      <span className="option-text">
        <span>{label}</span> {hint && <span className="hint">{hint}</span>}
      </span>
    </label>
  );
}
