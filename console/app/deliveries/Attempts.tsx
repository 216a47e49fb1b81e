import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import type { AttemptFragment } from "../api/generated";
import { CodeBlock } from "../ui/Code";
import { formatDuration } from "../ui/format";
import { Badge } from "../ui/layout";
import { Timestamp } from "../ui/Time";
import { formatOutcome } from "./outcome";

/** Lists a delivery's attempts, newest first. The newest is expanded. */
export function Attempts({ attempts }: { attempts: AttemptFragment[] }): ReactNode {
  return (
    <div className="attempts">
      {attempts.toReversed().map((attempt, index) => (
        <details key={attempts.length - index} open={index === 0}>
          <summary>
            <ChevronRight />
            <Badge variant={attempt.error ? "error" : "success"}>{formatOutcome(attempt)}</Badge>
            <span>Attempt {attempt.number}</span>
            <span className="muted">
              {formatDuration(attempt.durationMs)} · <Timestamp dateTime={attempt.startedAt} />
            </span>
          </summary>
          <div className="attempt">
            <code className="muted">POST {attempt.url}</code>
            {attempt.errorMessage && <p>{attempt.errorMessage}</p>}
            {attempt.responseExcerpt ? (
              <CodeBlock text={attempt.responseExcerpt} subject={`response to attempt ${attempt.number}`} />
            ) : (
              attempt.responseStatus != null && <p className="muted">The response had no body.</p>
            )}
          </div>
        </details>
      ))}
    </div>
  );
}
