api_version: "v1-2026/07/08"
envelope: camel_case
header_prefix: X-Kharchai
management: sessions_only
feed_access: managers
retention: 720h
delivery:
  timeout: 10s
  retry_schedule: [2m, 4m, 8m, 16m, 32m, 1h4m, 2h8m]
  deferrals: 0
  disable_on_gone: false
  pause_after_failed_attempts: 0
  disable_after_dead_letters: 5
default_plan: free
plans:
  custom:
    webhooks: true
    max_webhooks: 20
    event_types: ["*"]
  free:
    webhooks: false
    max_webhooks: 20
    event_types: ["*"]
  pro:
    webhooks: true
    max_webhooks: 20
    event_types: ["expense.*", "payment.*", "webhook.*"]
data_profiles: {}
catalog:
  approval.requested:
    description: "An expense is waiting for an approver."
    min_role: viewer
    schema: {type: object, properties: {expenseId: {description: "The expense."}, approverId: {description: "The user who must decide."}}}
    example: {expenseId: 9120, approverId: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  expense.approved:
    description: "An approver accepted an expense."
    min_role: viewer
    schema: {type: object, properties: {expenseId: {description: "The expense."}, amount: {description: "The amount in the currency's main unit."}, currency: {description: "An ISO 4217 code."}, status: {description: "The expense's status after the change."}, reason: {description: "Why it was rejected. Absent otherwise."}}}
    example: {expenseId: 9120, amount: 1250.50, currency: USD, status: approved}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  expense.rejected:
    description: "An approver turned an expense down."
    min_role: viewer
    schema: {type: object, properties: {expenseId: {description: "The expense."}, amount: {description: "The amount in the currency's main unit."}, currency: {description: "An ISO 4217 code."}, status: {description: "The expense's status after the change."}, reason: {description: "Why it was rejected. Absent otherwise."}}}
    example: {expenseId: 9121, amount: 89.00, currency: USD, status: rejected, reason: "The receipt is missing."}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  expense.submitted:
    description: "Someone submitted an expense."
    min_role: viewer
    schema: {type: object, properties: {expenseId: {description: "The expense."}, amount: {description: "The amount in the currency's main unit."}, currency: {description: "An ISO 4217 code."}, status: {description: "The expense's status after the change."}, reason: {description: "Why it was rejected. Absent otherwise."}}}
    example: {expenseId: 9120, amount: 1250.50, currency: USD, status: submitted}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  fiscal_year.activated:
    description: "A new fiscal year was opened."
    min_role: viewer
    schema: {type: object, properties: {fiscalYearId: {description: "The fiscal year."}, startsOn: {description: "Its first day."}, endsOn: {description: "Its last day."}}}
    example: {fiscalYearId: 6, startsOn: "2027-01-01", endsOn: "2027-12-31"}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  payment.failed:
    description: "A payment did not go through."
    min_role: viewer
    schema: {type: object, properties: {paymentId: {description: "The payment."}, expenseId: {description: "The expense that it settles."}, amount: {description: "The amount in the currency's main unit."}, currency: {description: "An ISO 4217 code."}, reason: {description: "Why it failed. Absent otherwise."}}}
    example: {paymentId: 3308, expenseId: 9122, amount: 410.00, currency: USD, reason: "The account is closed."}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  payment.processed:
    description: "A payment went through."
    min_role: viewer
    schema: {type: object, properties: {paymentId: {description: "The payment."}, expenseId: {description: "The expense that it settles."}, amount: {description: "The amount in the currency's main unit."}, currency: {description: "An ISO 4217 code."}, reason: {description: "Why it failed. Absent otherwise."}}}
    example: {paymentId: 3307, expenseId: 9120, amount: 1250.50, currency: USD}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
