import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, type ReactNode } from "react";
import type { ApiError } from "../api/client";
import { Button, CopyButton } from "./Button";
import { Form } from "./Form";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Renders a side drawer, which closes on a backdrop click. */
  drawer?: boolean;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, drawer, children }: DialogProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();

  // Closing the dialog before it unmounts restores the focus to the element that opened it.
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input:not([type=radio], [type=checkbox]), input:checked, select")?.focus();
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={ref}
      className={drawer ? "drawer" : "modal"}
      aria-labelledby={titleId}
      onCancel={(event) => event.target === event.currentTarget && onClose()}
      onMouseDown={(event) => drawer && event.target === event.currentTarget && onClose()}
    >
      <div className="dialog-content">
        <header>
          <h2 id={titleId}>{title}</h2>
          <Button variant="ghost" icon={X} aria-label="Close" onClick={onClose} />
        </header>
        <div className="dialog-body stack">{children}</div>
      </div>
    </dialog>
  );
}

interface FormDialogProps {
  title: string;
  /** The label of the submit button. */
  submitLabel: string;
  /** The label of the button that closes the dialog. It defaults to “Cancel”. */
  closeLabel?: string;
  danger?: boolean;
  mutation: { error: ApiError | null; isPending: boolean };
  onSubmit: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** A dialog with a form that confirms a mutation or collects its input. */
export function FormDialog({
  title,
  submitLabel,
  closeLabel = "Cancel",
  danger,
  mutation,
  onSubmit,
  onClose,
  children,
}: FormDialogProps): ReactNode {
  const buttons = (
    <>
      <Button onClick={onClose}>{closeLabel}</Button>
      <Button type="submit" variant={danger ? "danger" : "primary"} isPending={mutation.isPending}>
        {submitLabel}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose}>
      <Form error={mutation.error} onSubmit={onSubmit} buttons={buttons}>
        {children}
      </Form>
    </Dialog>
  );
}

interface SecretDialogProps {
  title: string;
  subject: string;
  secret: string;
  onClose: () => void;
  children: ReactNode;
}

/** Shows a value that the API will never return again. */
export function SecretDialog({ title, subject, secret, onClose, children }: SecretDialogProps): ReactNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <p>
        <strong>Copy it now: it is shown only this once.</strong> {children}
      </p>
      <div className="secret">
        <code>{secret}</code>
        <CopyButton text={secret} subject={subject} prominent />
      </div>
      <div className="form-buttons">
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
