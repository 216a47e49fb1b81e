api_version: "2027-01"
header_prefix: X-Acme
retention: 876000h
delivery: {retry_schedule: [10s, 1h]}
default_plan: free
plans:
  free: {max_webhooks: 1}
  pro: {event_types: ["order.*", "user.*", "webhook.*"]}
data_profiles: {staff: [internal]}
catalog:
  order.paid:
    description: An order was paid.
    hidden_fields: [margin]
    schema: {type: object, required: [n]}
    example: {n: 1, total: 19.90}
