# An expense tracker: webhooks on paid plans only, managed only through admin sessions.
api_version: v1-2026/07/08
envelope: camel_case
header_prefix: X-Kharchai
management: sessions_only
feed_access: managers
delivery:
  retry_schedule: [2m, 4m, 8m, 16m, 32m, 64m, 128m]
  deferrals: 0
  disable_on_gone: false
  pause_after_failed_attempts: 0
  disable_after_dead_letters: 5
default_plan: free
plans:
  free: {webhooks: false}
  pro: {webhooks: true, event_types: ["expense.*", "payment.*", "webhook.*"]}
  custom: {webhooks: true, event_types: ["*"]}
# A property with only a description documents the data and rejects nothing.
# Add `type` and `required` once every publisher conforms to them.
catalog:
  expense.submitted:
    description: Someone submitted an expense.
    schema: &expense
      type: object
      properties:
        expenseId: {description: The expense.}
        amount: {description: The amount in the currency's main unit.}
        currency: {description: An ISO 4217 code.}
        status: {description: The expense's status after the change.}
        reason: {description: Why it was rejected. Absent otherwise.}
    example: {expenseId: 9120, amount: 1250.50, currency: USD, status: submitted}
  expense.approved:
    description: An approver accepted an expense.
    schema: *expense
    example: {expenseId: 9120, amount: 1250.50, currency: USD, status: approved}
  expense.rejected:
    description: An approver turned an expense down.
    schema: *expense
    example: {expenseId: 9121, amount: 89.00, currency: USD, status: rejected, reason: The receipt is missing.}
  payment.processed:
    description: A payment went through.
    schema: &payment
      type: object
      properties:
        paymentId: {description: The payment.}
        expenseId: {description: The expense that it settles.}
        amount: {description: The amount in the currency's main unit.}
        currency: {description: An ISO 4217 code.}
        reason: {description: Why it failed. Absent otherwise.}
    example: {paymentId: 3307, expenseId: 9120, amount: 1250.50, currency: USD}
  payment.failed:
    description: A payment did not go through.
    schema: *payment
    example: {paymentId: 3308, expenseId: 9122, amount: 410.00, currency: USD, reason: The account is closed.}
  approval.requested:
    description: An expense is waiting for an approver.
    schema:
      type: object
      properties:
        expenseId: {description: The expense.}
        approverId: {description: The user who must decide.}
    example: {expenseId: 9120, approverId: 7}
  fiscal_year.activated:
    description: A new fiscal year was opened.
    schema:
      type: object
      properties:
        fiscalYearId: {description: The fiscal year.}
        startsOn: {description: Its first day.}
        endsOn: {description: Its last day.}
    example: {fiscalYearId: 6, startsOn: "2027-01-01", endsOn: "2027-12-31"}
