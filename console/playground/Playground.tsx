import { GraphiQL } from "graphiql";
import { useEffect, useMemo, useRef, useState, type ReactNode } from "react";
import icon from "../app/icon.svg";
import { createApiTransport, fetchViewer, type Viewer } from "./api";
import { examples } from "./examples";

export function Playground(): ReactNode {
  // The key is kept only in memory, never in browser storage or the query history.
  const [keyInput, setKeyInput] = useState("");
  const [key, setKey] = useState("");
  const [viewer, setViewer] = useState<Viewer | string>("");
  const [organizationId, setOrganizationId] = useState("1");
  const hasAllOrganizations = typeof viewer !== "string" && !viewer.organization;
  const selectedOrganizationId = (hasAllOrganizations && organizationId.trim()) || undefined;
  const transport = useMemo(() => createApiTransport(key, selectedOrganizationId), [key, selectedOrganizationId]);
  const containerRef = useRef<HTMLDivElement>(null);
  const [theme, setTheme] = useState<string>();

  // The toolbar is rendered outside GraphiQL, so it has to mirror GraphiQL's theme setting.
  useEffect(() => {
    const observer = new MutationObserver(() => setTheme(containerRef.current?.dataset.theme));
    observer.observe(document.body, { subtree: true, attributeFilter: ["data-theme"] });
    return () => observer.disconnect();
  }, []);

  useEffect(() => {
    const timer = setTimeout(() => setKey(keyInput.trim().replace(/^bearer\s+/i, "")), 150);
    return () => clearTimeout(timer);
  }, [keyInput]);

  useEffect(() => {
    let isCurrent = true;
    void fetchViewer(key)
      .catch(() => "The server cannot be reached.")
      .then((identity) => isCurrent && setViewer(identity));
    return () => {
      isCurrent = false;
    };
  }, [key]);

  return (
    <>
      <header className="graphiql-theme toolbar" data-theme={theme}>
        <img src={icon} alt="" />
        <h1>Playground</h1>
        <a href="/console">Console</a>
        <p role="status">
          {typeof viewer === "string"
            ? viewer
            : `Acting as ${viewer.name} (${viewer.organization?.name ?? "all organizations"})`}
        </p>
        {hasAllOrganizations && (
          <label>
            <code>$organizationId</code>
            <input value={organizationId} onChange={({ target }) => setOrganizationId(target.value)} />
          </label>
        )}
        <input
          type="password"
          aria-label="API key"
          placeholder="API key"
          autoComplete="off"
          value={keyInput}
          onChange={({ target }) => setKeyInput(target.value)}
        />
      </header>
      <GraphiQL
        containerRef={containerRef}
        transport={transport}
        defaultTabs={examples}
        defaultEditorToolsVisibility={false}
      />
    </>
  );
}
