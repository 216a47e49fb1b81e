import { useMemo, type ReactNode } from "react";
import { CopyButton } from "./Button";

/** Longer text is not syntax-highlighted, because highlighting creates one element per token. */
const maxHighlightLength = 50_000;

const jsonTokenPattern = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;

interface Segment {
  text: string;
  kind?: "key" | "string" | "literal";
}

/** Indents JSON token by token. JSON.parse would round large numbers, reorder keys and decode escapes. */
function indentJson(json: string): Segment[] {
  const tokens = json.match(jsonTokenPattern) ?? [];
  let depth = 0;
  const buildLineBreak = (): string => "\n" + "  ".repeat(depth);
  return tokens.map((token, index): Segment => {
    switch (token) {
      case "{":
      case "[":
        depth++;
        return { text: token + buildLineBreak() };
      case "}":
      case "]":
        depth--;
        return { text: buildLineBreak() + token };
      case ",":
        return { text: token + buildLineBreak() };
      case ":":
        return { text: ": " };
      default:
        return { text: token, kind: tokens[index + 1] === ":" ? "key" : token.startsWith('"') ? "string" : "literal" };
    }
  });
}

function renderCode(text: string): ReactNode {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  const segments = indentJson(text);
  if (text.length > maxHighlightLength) return segments.map((segment) => segment.text).join("");
  return segments.map(({ text, kind }, index) =>
    kind ? (
      <span key={index} className={`json-${kind}`}>
        {text}
      </span>
    ) : (
      text
    ),
  );
}

/** Renders text, pretty-printed if it is JSON. The copy button copies the original text. */
export function CodeBlock({ text, subject }: { text: string; subject: string }): ReactNode {
  const content = useMemo(() => renderCode(text), [text]);
  return (
    <div className="code">
      <pre tabIndex={0} role="group" aria-label={subject}>
        {content}
      </pre>
      <CopyButton text={text} subject={subject} />
    </div>
  );
}

/** An ID or a URL, with a button that copies it. */
export function CopyableText({ text, subject }: { text: string; subject: string }): ReactNode {
  return (
    <span className="copyable">
      <code>{text}</code>
      <CopyButton text={text} subject={subject} />
    </span>
  );
}
