api_version: "1.60.0"
envelope: snake_case
header_prefix: X-KB
management: keys_and_sessions
feed_access: managers
retention: 720h
delivery:
  timeout: 10s
  retry_schedule: [5s, 5m, 30m, 2h, 5h, 10h, 14h, 20h, 24h]
  deferrals: 10
  disable_on_gone: true
  pause_after_failed_attempts: 10
  disable_after_dead_letters: 0
default_plan: team
plans:
  starter:
    webhooks: false
    max_webhooks: 20
    event_types: ["*"]
  team:
    webhooks: true
    max_webhooks: 20
    event_types: ["*"]
data_profiles:
  full: [internal, confidential]
  internal: [internal]
  public: []
catalog:
  access_request.created:
    description: "Someone asked for access."
    min_role: viewer
    schema: {type: object, properties: {access_request: {description: "What was asked for and its status."}, actor_id: {description: "The user who asked or decided."}}}
    example: {access_request: {id: ar-3, collection: finance, status: pending}, actor_id: 12}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  access_request.resolved:
    description: "A request for access was decided."
    min_role: viewer
    schema: {type: object, properties: {access_request: {description: "What was asked for and its status."}, actor_id: {description: "The user who asked or decided."}}}
    example: {access_request: {id: ar-3, collection: finance, status: approved}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  announcement.read:
    description: "Someone read an announcement."
    min_role: viewer
    schema: {type: object, properties: {announcement: {description: "The announcement and its card."}, actor_id: {description: "The user who sent or read it."}}}
    example: {announcement: {id: an-9, card_id: c-77}, actor_id: 12}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  announcement.sent:
    description: "An announcement went out."
    min_role: viewer
    schema: {type: object, properties: {announcement: {description: "The announcement and its card."}, actor_id: {description: "The user who sent or read it."}}}
    example: {announcement: {id: an-9, card_id: c-77}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  api_key.expiring:
    description: "An API key expires soon."
    min_role: admin
    schema: {type: object, properties: {api_key: {description: "The key's name and expiry. Never its token."}}}
    example: {api_key: {id: k-8, name: "Help desk", expires_at: "2027-02-01T00:00:00Z"}}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  card.archived:
    description: "A card was archived."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.created:
    description: "A card was created."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 1}, actor_id: 7}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.deleted:
    description: "A card was deleted."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.index_failed:
    description: "A card could not be indexed."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, error: {description: "Why indexing failed."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, error: "The attachment could not be read."}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.indexed:
    description: "A card became searchable."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.published:
    description: "A card was published."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.unverified:
    description: "A card lost its verification."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.updated:
    description: "A card's fields changed."
    min_role: viewer
    schema: {type: object, required: [card, previous_attributes], properties: {card: {type: object, required: [id, title], properties: {id: {type: string}, title: {type: string}, collection: {type: string}, version: {type: integer}}}, actor_id: {type: integer}, previous_attributes: {type: object}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7, previous_attributes: {title: Return}}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  card.verified:
    description: "A card was verified."
    min_role: viewer
    schema: {type: object, properties: {card: {description: "The card as it is now."}, actor_id: {description: "The user who did it. Absent for the system's own work."}}}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
    hidden_fields: [card.access_list]
    requires_collection: true
    deprecated: false
    retired: false
  collection.created:
    description: "A collection was created."
    min_role: viewer
    schema: {type: object, properties: {collection: {description: "The new collection."}, actor_id: {description: "The user who did it."}}}
    example: {collection: {id: support, name: Support}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  comment.created:
    description: "Someone commented on a card."
    min_role: viewer
    schema: {type: object, properties: {comment: {description: "The comment and its card."}, actor_id: {description: "The user who did it."}}}
    example: {comment: {id: cm-210, card_id: c-77, body: "The deadline is now 60 days."}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  draft.publish_requested:
    description: "Someone asked for a draft to be published."
    min_role: viewer
    schema: {type: object, properties: {draft: {description: "The draft to review."}, actor_id: {description: "The user who did it."}}}
    example: {draft: {id: d-18, title: Exchanges}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  export.ready:
    description: "An export can be downloaded."
    min_role: admin
    schema: {type: object, properties: {export: {description: "The export and when it expires."}}}
    example: {export: {id: e-27, format: csv, expires_at: "2027-01-11T09:30:00Z"}}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  folder.updated:
    description: "A folder changed."
    min_role: viewer
    schema: {type: object, properties: {folder: {description: "The folder as it is now."}, previous_attributes: {description: "The old values of what changed."}}}
    example: {folder: {id: f-5, name: Shipping}, previous_attributes: {name: Delivery}}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  group.member_added:
    description: "A user joined a group."
    min_role: admin
    schema: {type: object, properties: {group: {description: "The group."}, user_id: {description: "The new member."}}}
    example: {group: {id: g-2, name: Support}, user_id: 12}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  import.document_failed:
    description: "A document could not be imported."
    min_role: admin
    schema: {type: object, properties: {import: {description: "The import."}, document: {description: "The document that was left out."}, error: {description: "Why it failed."}}}
    example: {import: {id: i-15}, document: {name: warranty.pdf}, error: "The file is encrypted."}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  import.sync_completed:
    description: "An import finished."
    min_role: admin
    schema: {type: object, properties: {import: {description: "The import."}, documents: {description: "How many documents were read."}}}
    example: {import: {id: i-15}, documents: 42}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  job.completed:
    description: "A job finished."
    min_role: admin
    schema: {type: object, properties: {job: {description: "The job and its status."}, error: {description: "Why it failed. Absent on success."}}}
    example: {job: {id: j-901, kind: reindex, status: completed}}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  job.failed:
    description: "A job failed."
    min_role: admin
    schema: {type: object, properties: {job: {description: "The job and its status."}, error: {description: "Why it failed. Absent on success."}}}
    example: {job: {id: j-902, kind: reindex, status: failed}, error: "The job ran out of time."}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  question.feedback_created:
    description: "Someone rated an answer."
    min_role: viewer
    schema: {type: object, properties: {feedback: {description: "The question and the rating of its answer."}, actor_id: {description: "The user who did it."}}}
    example: {feedback: {id: fb-66, question_id: q-405, helpful: true}, actor_id: 12}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  question.unanswered:
    description: "A question found no answer."
    min_role: viewer
    schema: {type: object, properties: {question: {description: "What was asked."}}}
    example: {question: {id: q-404, text: "How long do refunds take"}}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  source.sync_completed:
    description: "A source finished syncing."
    min_role: admin
    schema: {type: object, properties: {source: {description: "The source."}, documents: {description: "How many documents were read."}}}
    example: {source: {id: s-4, name: "Product manuals"}, documents: 128}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  user.created:
    description: "A user was added."
    min_role: admin
    schema: {type: object, properties: {user: {description: "The user as they are now."}, actor_id: {description: "The user who did it."}}}
    example: {user: {id: 12, role: editor, active: true}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  user.deactivated:
    description: "A user was deactivated."
    min_role: admin
    schema: {type: object, properties: {user: {description: "The user as they are now."}, actor_id: {description: "The user who did it."}}}
    example: {user: {id: 12, role: editor, active: false}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  verification.expired:
    description: "A verification ran out."
    min_role: viewer
    schema: {type: object, properties: {verification: {description: "The card under review and its due date."}, actor_id: {description: "The user who asked. Absent on expiry."}}}
    example: {verification: {id: v-31, card_id: c-77, due_at: "2027-01-04T00:00:00Z"}}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
  verification.requested:
    description: "Someone asked for a card to be verified."
    min_role: viewer
    schema: {type: object, properties: {verification: {description: "The card under review and its due date."}, actor_id: {description: "The user who asked. Absent on expiry."}}}
    example: {verification: {id: v-32, card_id: c-77, due_at: "2027-02-01T00:00:00Z"}, actor_id: 7}
    hidden_fields: []
    requires_collection: false
    deprecated: false
    retired: false
