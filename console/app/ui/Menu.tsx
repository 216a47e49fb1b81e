import { Ellipsis } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { Button } from "./Button";

/** A dropdown menu of buttons. Tab moves the focus between them; Escape or loss of focus closes the menu. */
export function Menu({ label, children }: { label: string; children: ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  const triggerRef = useRef<HTMLButtonElement>(null);

  function closeMenu(): void {
    triggerRef.current?.focus();
    setOpen(false);
  }

  return (
    <div className="menu" onKeyDown={(event) => event.key === "Escape" && closeMenu()}>
      <Button ref={triggerRef} icon={Ellipsis} aria-label={label} aria-expanded={open} onClick={() => setOpen(!open)} />
      {open && (
        <>
          <div className="menu-backdrop" onClick={closeMenu} />
          <div
            className="menu-items"
            onClick={closeMenu}
            onBlur={({ currentTarget, relatedTarget }) => {
              if (relatedTarget && !currentTarget.parentElement?.contains(relatedTarget)) setOpen(false);
            }}
          >
            {children}
          </div>
        </>
      )}
    </div>
  );
}
