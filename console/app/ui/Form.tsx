import { CircleAlert } from "lucide-react";
import { createContext, use, useEffect, useId, useRef, type ComponentProps, type ReactNode } from "react";
import type { ApiError } from "../api/client";

const FormErrorContext = createContext<ApiError | null>(null);

interface FormProps {
  error: ApiError | null;
  onSubmit: () => void;
  buttons: ReactNode;
  children: ReactNode;
}

/** A form that displays an API error next to the field in `error.field`, or otherwise above the buttons. */
export function Form({ error, onSubmit, buttons, children }: FormProps): ReactNode {
  const ref = useRef<HTMLFormElement>(null);

  useEffect(() => {
    const invalid = ref.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    if (!invalid) return;
    expandParentDetails(invalid);
    invalid.focus({ preventScroll: true });
    invalid.scrollIntoView({ block: "center" });
  }, [error]);

  return (
    <form
      ref={ref}
      className="stack"
      onInvalid={(event) => expandParentDetails(event.target as HTMLElement)}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      <FormErrorContext value={error}>{children}</FormErrorContext>
      {error && (
        <div className="form-error">
          <ErrorMessage>{error.message}</ErrorMessage>
        </div>
      )}
      <div className="form-buttons">{buttons}</div>
    </form>
  );
}

function expandParentDetails(control: HTMLElement): void {
  control.closest("details")?.setAttribute("open", "");
}

export function ErrorMessage({ id, children }: { id?: string; children: ReactNode }): ReactNode {
  return (
    <p id={id} className="error-message" role="alert">
      <CircleAlert />
      <span>{children}</span>
    </p>
  );
}

/** The attributes that associate a control with its label, hint and error message. */
export interface ControlProps {
  id: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
}

export interface FieldProps {
  /** The field's path in the API input. Errors for nested paths, such as `tags[2]`, are displayed here too. */
  name: string;
  label: string;
  hint?: ReactNode;
  optional?: boolean;
}

export function Field({
  name,
  label,
  hint,
  optional,
  children,
}: FieldProps & { children: (control: ControlProps) => ReactNode }): ReactNode {
  const id = useId();
  const error = use(FormErrorContext);
  const field = error?.field ?? "";
  const invalid = field === name || field.startsWith(`${name}[`) || field.startsWith(`${name}.`);
  return (
    <div className="field">
      <div className="field-label">
        <label htmlFor={id}>{label}</label>
        {optional && <span className="muted">Optional</span>}
      </div>
      {children({ id, "aria-invalid": invalid, "aria-describedby": `${id}-error ${id}-hint` })}
      {invalid && <ErrorMessage id={`${id}-error`}>{error?.message}</ErrorMessage>}
      {hint && (
        <p id={`${id}-hint`} className="hint">
          {hint}
        </p>
      )}
    </div>
  );
}

type TextFieldProps = FieldProps &
  Omit<ComponentProps<"input">, "onChange"> & { value: string; onChange: (value: string) => void };

export function TextField({ name, label, hint, optional, onChange, ...input }: TextFieldProps): ReactNode {
  return (
    <Field name={name} label={label} hint={hint} optional={optional}>
      {(control) => (
        <input
          required={!optional}
          autoComplete="off"
          spellCheck={false}
          onChange={(event) => onChange(event.target.value)}
          {...control}
          {...input}
        />
      )}
    </Field>
  );
}
