feed_access: managers
delivery:
  retry_schedule: [200ms, 200ms, 200ms]
  pause_after_failed_attempts: 3
default_plan: team
plans:
  free: { webhooks: false }
  team: { webhooks: true }
data_profiles:
  internal: [internal]
catalog:
  order.paid:
    description: An order was paid for.
    schema: { type: object, properties: { amount: { type: integer } } }
    example: { amount: 4200 }
  order.shipped: { description: An order left the warehouse. }
  user.created: { description: A user was added., min_role: admin }
