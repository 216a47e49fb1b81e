import type {
  AccessFragment,
  CreateWebhookInput,
  HeaderInput,
  PayloadMode,
  UpdateWebhookInput,
  WebhookFragment,
} from "../../api/generated";

/** The state of the webhook form. */
export interface WebhookDraft {
  name: string;
  url: string;
  eventTypes: string[];
  collections: string[];
  tags: string[];
  condition: string;
  access: AccessFragment;
  payloadMode: PayloadMode;
  /** Null leaves the stored headers unchanged. Their values are write-only. */
  headers: HeaderInput[] | null;
  requestsPerSecond: string;
  batchSize: string;
  secret: string;
}

export function createEmptyDraft(access: AccessFragment): WebhookDraft {
  return {
    name: "",
    url: "",
    eventTypes: [],
    collections: [],
    tags: [],
    condition: "",
    access,
    payloadMode: "FULL",
    headers: [],
    requestsPerSecond: "",
    batchSize: "1",
    secret: "",
  };
}

export function toDraft(webhook: WebhookFragment): WebhookDraft {
  return {
    name: webhook.name,
    url: webhook.url,
    eventTypes: webhook.eventTypes,
    collections: webhook.collections ?? [],
    tags: webhook.tags ?? [],
    condition: webhook.condition ?? "",
    access: webhook.access,
    payloadMode: webhook.payloadMode,
    headers: webhook.headerNames.length > 0 ? null : [],
    requestsPerSecond: webhook.requestsPerSecond?.toString() ?? "",
    batchSize: webhook.batchSize.toString(),
    secret: "",
  };
}

/** Reports whether the stored headers must be entered again: the API does not keep them for a new origin. */
export function needsHeadersAgain(webhook: WebhookFragment, url: string): boolean {
  const origin = URL.parse(url)?.origin;
  return webhook.headerNames.length > 0 && origin !== undefined && origin !== URL.parse(webhook.url)?.origin;
}

export function createEmptyHeaders(names: string[]): HeaderInput[] {
  return names.map((name) => ({ name, value: "" }));
}

export function toCreateInput(draft: WebhookDraft): CreateWebhookInput {
  return {
    name: draft.name.trim(),
    url: draft.url.trim(),
    eventTypes: draft.eventTypes,
    collections: draft.collections.length > 0 ? draft.collections : null,
    tags: draft.tags.length > 0 ? draft.tags : null,
    condition: draft.condition.trim() || null,
    access: draft.access,
    payloadMode: draft.payloadMode,
    headers: draft.headers?.map(({ name, value }) => ({ name: name.trim(), value: value.trim() })),
    requestsPerSecond: draft.requestsPerSecond ? Number(draft.requestsPerSecond) : null,
    batchSize: Number(draft.batchSize || 1),
    secret: draft.secret.trim() || undefined,
  };
}

/** Returns only the changed fields, to avoid overwriting a redacted URL password or a concurrent edit. */
export function toUpdateInput(before: WebhookDraft, after: WebhookDraft): UpdateWebhookInput {
  const previousInput: Record<string, unknown> = toCreateInput(before);
  return Object.fromEntries(
    Object.entries(toCreateInput(after)).filter(
      ([field, value]) => JSON.stringify(value) !== JSON.stringify(previousInput[field]),
    ),
  );
}
