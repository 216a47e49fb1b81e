import { ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import type { ApiError } from "../../api/client";
import type { WebhookFragment } from "../../api/generated";
import { AccessFields } from "../../shell/access";
import { Button } from "../../ui/Button";
import { RadioGroup } from "../../ui/choices";
import { Form, TextField } from "../../ui/Form";
import { Card } from "../../ui/layout";
import { ListField } from "../../ui/ListField";
import { createEmptyHeaders, needsHeadersAgain, type WebhookDraft } from "./draft";
import { EventTypePicker } from "./EventTypePicker";
import { HeaderFields } from "./HeaderFields";

interface WebhookFormProps {
  initialDraft: WebhookDraft;
  /** The webhook being edited; undefined when creating one. */
  storedWebhook?: WebhookFragment;
  cancelHref: string;
  mutation: { error: ApiError | null; isPending: boolean };
  onSubmit: (draft: WebhookDraft) => void;
}

const payloadModes = [
  { value: "FULL", label: "Full", hint: "Each request holds the event’s data." },
  { value: "THIN", label: "Thin", hint: "Only the type and the object’s ID; you fetch the rest." },
] as const;

export function WebhookForm({
  initialDraft,
  storedWebhook,
  cancelHref,
  mutation,
  onSubmit,
}: WebhookFormProps): ReactNode {
  const [draft, setDraft] = useState(initialDraft);
  const createSetter =
    <K extends keyof WebhookDraft>(name: K) =>
    (value: WebhookDraft[K]) =>
      setDraft((current) => ({ ...current, [name]: value }));
  const getTextProps = (name: "name" | "url" | "condition" | "requestsPerSecond" | "batchSize" | "secret") => ({
    name,
    value: draft[name],
    onChange: createSetter(name),
  });
  const getListProps = (name: "collections" | "tags") => ({ name, values: draft[name], onChange: createSetter(name) });

  const storedNames = storedWebhook?.headerNames ?? [];
  const mustReplaceHeaders = storedWebhook !== undefined && needsHeadersAgain(storedWebhook, draft.url);
  const headers = draft.headers ?? (mustReplaceHeaders ? createEmptyHeaders(storedNames) : null);

  const buttons = (
    <>
      <Link href={cancelHref} className="button">
        Cancel
      </Link>
      <Button type="submit" variant="primary" isPending={mutation.isPending}>
        {storedWebhook ? "Save changes" : "Create webhook"}
      </Button>
    </>
  );

  return (
    <Form error={mutation.error} onSubmit={() => onSubmit({ ...draft, headers })} buttons={buttons}>
      <Card title="Receiver" padded>
        <TextField {...getTextProps("name")} label="Name" placeholder="For example, Billing sync" />
        <TextField
          {...getTextProps("url")}
          label="URL"
          inputMode="url"
          autoCapitalize="none"
          placeholder="https://example.com/webhooks"
          hint={
            mustReplaceHeaders
              ? "Stored header values are not sent to a new scheme, host or port. Enter them again under Advanced, or remove the headers."
              : "It gets a POST for each event, and responds with any 2xx status."
          }
        />
        <RadioGroup
          label="Payload"
          value={draft.payloadMode}
          choices={payloadModes}
          onChange={createSetter("payloadMode")}
        />
      </Card>

      <Card title="Events" padded>
        <EventTypePicker values={draft.eventTypes} onChange={createSetter("eventTypes")} />
        <div className="columns">
          <ListField
            {...getListProps("collections")}
            label="Collections"
            optional
            placeholder="Any collection"
            hint="Press Enter after each. An event needs one of them."
          />
          <ListField
            {...getListProps("tags")}
            label="Tags"
            optional
            placeholder="Any tag"
            hint="Press Enter after each. An event needs one of them."
          />
        </div>
      </Card>

      <Card title="Access" padded>
        <p className="muted">The webhook sees what a person with this access would see, and never more than you do.</p>
        <AccessFields value={draft.access} onChange={createSetter("access")} />
      </Card>

      <details className="card">
        <summary>
          <ChevronRight />
          <strong>Advanced</strong>
          <span className="muted">Condition, headers, rate and batches</span>
        </summary>
        <div className="card-body stack">
          <TextField
            {...getTextProps("condition")}
            label="Condition"
            optional
            className="mono"
            placeholder="data.amount > 1000"
            hint="A CEL expression over type, data, object, collection and tags. Only events that meet it are sent."
          />
          <HeaderFields
            values={headers}
            storedNames={mustReplaceHeaders ? [] : storedNames}
            onChange={createSetter("headers")}
          />
          <div className="columns">
            <TextField
              {...getTextProps("requestsPerSecond")}
              label="Requests per second"
              optional
              type="number"
              step="any"
              placeholder="No limit"
            />
            <TextField
              {...getTextProps("batchSize")}
              label="Batch size"
              type="number"
              min={1}
              hint="Above 1, each request is a list of the events that are waiting."
            />
          </div>
          {!storedWebhook && (
            <TextField
              {...getTextProps("secret")}
              label="Existing secret"
              optional
              className="mono"
              placeholder="whsec_…"
              hint="For moving from another sender. Leave it blank for a new one."
            />
          )}
        </div>
      </details>
    </Form>
  );
}
