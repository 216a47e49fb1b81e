import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { useState, type ComponentProps, type ReactNode } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  variant?: "primary" | "danger" | "ghost";
  icon?: LucideIcon;
  /** Shows a spinner and ignores clicks. Unlike `disabled`, it preserves keyboard focus. */
  isPending?: boolean;
}

export function Button({ variant, icon: Icon, isPending, onClick, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={`button ${variant ?? ""}`}
      aria-disabled={isPending || undefined}
      onClick={isPending ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {isPending ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

interface CopyButtonProps {
  text: string;
  /** The noun in the accessible label, such as "secret". */
  subject: string;
  prominent?: boolean;
}

export function CopyButton({ text, subject, prominent }: CopyButtonProps): ReactNode {
  const [copyStatus, setCopyStatus] = useState<"Copied" | "Select it to copy">();

  async function copyToClipboard(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setCopyStatus("Copied");
    } catch {
      // The Clipboard API is unavailable in insecure contexts (plain HTTP).
      setCopyStatus("Select it to copy");
    }
    setTimeout(() => setCopyStatus(undefined), 2_500);
  }

  return (
    <Button
      variant={prominent ? undefined : "ghost"}
      icon={copyStatus === "Copied" ? Check : Copy}
      aria-label={`Copy ${subject}`}
      title={`Copy ${subject}`}
      onClick={() => void copyToClipboard()}
    >
      <span role="status">{copyStatus ?? (prominent && "Copy")}</span>
    </Button>
  );
}
