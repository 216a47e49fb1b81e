# GraphQL types are bound to existing Go types. gqlgen generates only the
# executor and the resolver interfaces, which package resolvers implements.
schema:
  - schema/*.graphqls
exec:
  package: graph
  layout: follow-schema
  dir: graph
  # Without a limit, each item of a list holds a goroutine's stack while its batch loads.
  worker_limit: 8
model:
  package: graph
  filename: graph/models.generated.go

skip_mod_tidy: true
skip_validation: true
omit_complexity: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true

models:
  ID:
    model:
      - github.com/hookline/hookline/graph/scalar.ID
      - github.com/hookline/hookline/graph/scalar.EventID
      - github.com/hookline/hookline/graph/scalar.WebhookID
      - github.com/hookline/hookline/graph/scalar.DeliveryID
  JSON: {model: github.com/hookline/hookline/graph/scalar.JSON}
  Time: {model: github.com/hookline/hookline/graph/scalar.Time}
  Int64: {model: github.com/hookline/hookline/graph/scalar.Int64}
  PageInfo: {model: github.com/hookline/hookline/service.PageInfo}

  Role: {model: github.com/hookline/hookline/internal/access.Role}
  Scope: {model: github.com/hookline/hookline/internal/access.Scope}
  Access: {model: github.com/hookline/hookline/internal/access.Access}
  AccessInput: {model: github.com/hookline/hookline/internal/access.Access}
  ApiKey: {model: github.com/hookline/hookline/db.Credential}
  ApiKeyWithToken: {model: github.com/hookline/hookline/service.APIKeyWithToken}
  CreateApiKeyInput: {model: github.com/hookline/hookline/service.CreateAPIKeyInput}
  ConsoleLink: {model: github.com/hookline/hookline/service.ConsoleLink}
  ConsoleLinkInput: {model: github.com/hookline/hookline/service.ConsoleLinkInput}
  Viewer: {model: github.com/hookline/hookline/service.Viewer}
  Policy: {model: github.com/hookline/hookline/service.PolicySummary}
  Organization: {model: github.com/hookline/hookline/db.Organization}
  CreateOrganizationInput: {model: github.com/hookline/hookline/service.CreateOrganizationInput}
  UpdateOrganizationInput:
    fields:
      name: {omittable: true}
      plan: {omittable: true}
      adminEmails: {omittable: true}

  EventType:
    model: github.com/hookline/hookline/internal/policy.Type
    fields:
      description: {resolver: true}
  ObjectRef: {model: github.com/hookline/hookline/internal/event.Object}
  ObjectRefInput: {model: github.com/hookline/hookline/internal/event.Object}
  EventInput: {model: github.com/hookline/hookline/internal/event.Input}
  EventFilter: {model: github.com/hookline/hookline/service.EventFilter}
  Event:
    model: github.com/hookline/hookline/internal/event.Event
    fields:
      branchId: {resolver: true}
      collection: {resolver: true}

  WebhookStatus: {model: github.com/hookline/hookline/internal/webhook.Status}
  StatusReason: {model: github.com/hookline/hookline/internal/webhook.Reason}
  PayloadMode: {model: github.com/hookline/hookline/internal/webhook.PayloadMode}
  HeaderInput: {model: github.com/hookline/hookline/internal/webhook.Header}
  StatsBucket: {model: github.com/hookline/hookline/internal/webhook.StatsBucket}
  Backlog: {model: github.com/hookline/hookline/service.Backlog}
  CreateWebhookInput: {model: github.com/hookline/hookline/service.CreateWebhookInput}
  WebhookWithSecret: {model: github.com/hookline/hookline/service.WebhookWithSecret}
  Webhook:
    model: github.com/hookline/hookline/internal/webhook.Webhook
    fields:
      url: {resolver: true}
      previousSecretExpiresAt: {resolver: true}
  UpdateWebhookInput:
    fields:
      name: {omittable: true}
      url: {omittable: true}
      eventTypes: {omittable: true}
      collections: {omittable: true}
      tags: {omittable: true}
      condition: {omittable: true}
      access: {omittable: true}
      payloadMode: {omittable: true}
      headers: {omittable: true}
      requestsPerSecond: {omittable: true}
      batchSize: {omittable: true}
      status: {omittable: true}

  DeliveryStatus: {model: github.com/hookline/hookline/internal/webhook.DeliveryStatus}
  DeliveryKind: {model: github.com/hookline/hookline/internal/webhook.Kind}
  AttemptError: {model: github.com/hookline/hookline/internal/egress.Failure}
  DeliveryFilter: {model: github.com/hookline/hookline/service.DeliveryFilter}
  Delivery:
    model: github.com/hookline/hookline/db.LogEntry
    fields:
      eventId: {resolver: true}
      eventType: {resolver: true}
      note: {resolver: true}
  Attempt:
    model: github.com/hookline/hookline/internal/webhook.Attempt
    fields:
      responseStatus: {resolver: true}
      responseExcerpt: {resolver: true}
      error: {resolver: true}
      errorMessage: {resolver: true}
