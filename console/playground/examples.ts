const start = `# Paste a key above, or sign in to the console.
# Ctrl-Enter runs a tab; Ctrl-Space completes.
#
# With a key for all organizations, the toolbar
# above sets $organizationId for the other tabs.
query Start {
  viewer {
    name
    operator
    scopes
    organization {
      id
      name
    }
  }
}
`;

const createOrganization = `# Needs the operator key. If omitted, the ID
# is the next unused integer.
#
# Then type the new ID into $organizationId in
# the toolbar, for the other tabs to use.
mutation CreateOrganization {
  createOrganization(input: { name: "Acme" }) {
    id
    plan
  }
}
`;

const createWebhook = `# Replace the URL with that of your receiver.
# The secret is shown only in this response.
mutation CreateWebhook($organizationId: ID) {
  createWebhook(
    input: {
      organizationId: $organizationId
      name: "My receiver"
      url: "https://receiver.invalid/webhooks"
      eventTypes: ["*"]
    }
  ) {
    secret
    webhook {
      id
      status
    }
  }
}
`;

const publish = `# Needs the operator key, or EVENTS_PUBLISH.
# With a catalog, the type must be in it.
mutation Publish($organizationId: ID) {
  publishEvent(
    input: {
      organizationId: $organizationId
      type: "order.paid"
      object: { type: "order", id: "o-1001" }
      data: { amount: 4200, currency: "EUR" }
    }
  ) {
    id
    cursor
    recordedAt
  }
}
`;

const subscribe = `# Run this, then publish from another window.
# Pass a cursor as "after" to get all later
# events, without gaps or duplicates.
subscription Subscribe($organizationId: ID) {
  events(
    organizationId: $organizationId
    filter: { types: ["*"] }
  ) {
    cursor
    node {
      id
      type
      data
    }
  }
}
`;

const rotate = `# For one day, both secrets sign each request.
mutation RotateSecret {
  rotateWebhookSecret(
    id: "WEBHOOK_ID"
    overlapSeconds: 86400
  ) {
    secret
    webhook {
      previousSecretExpiresAt
    }
  }
}
`;

const resume = `# BACKLOG delivers the backlog; NOW drops it.
mutation Resume {
  resumeWebhook(id: "WEBHOOK_ID", from: BACKLOG) {
    status
    backlog {
      count
    }
  }
}
`;

/** The default tabs. On later visits, GraphiQL restores the user's tabs from local storage. */
export const examples = [start, createOrganization, createWebhook, publish, subscribe, rotate, resume].map((query) => ({
  query,
}));
