# A knowledge base: events are visible by role, data profile and collection.
api_version: 1.60.0
header_prefix: X-KB
feed_access: managers
default_plan: team
plans:
  starter: {webhooks: false}
  team: {webhooks: true}
data_profiles:
  public: []
  internal: [internal]
  full: [internal, confidential]
# A property with only a description documents the data and rejects nothing.
# Add `type` and `required` once every publisher conforms to them.
catalog:
  card.created:
    description: A card was created.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: &card
      type: object
      properties:
        card: {description: The card as it is now.}
        actor_id: {description: The user who did it. Absent for the system's own work.}
    example: {card: {id: c-77, title: Returns, collection: support, version: 1}, actor_id: 7}
  card.updated:
    description: A card's fields changed.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema:
      type: object
      required: [card, previous_attributes]
      properties:
        card:
          type: object
          required: [id, title]
          properties: {id: {type: string}, title: {type: string}, collection: {type: string}, version: {type: integer}}
        actor_id: {type: integer}
        previous_attributes: {type: object}
    example:
      card: {id: c-77, title: Returns, collection: support, version: 4}
      actor_id: 7
      previous_attributes: {title: Return}
  card.published:
    description: A card was published.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: *card
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
  card.archived:
    description: A card was archived.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: *card
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
  card.deleted:
    description: A card was deleted.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: *card
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
  card.indexed:
    description: A card became searchable.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: *card
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}}
  card.index_failed:
    description: A card could not be indexed.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema:
      type: object
      properties:
        card: {description: The card as it is now.}
        error: {description: Why indexing failed.}
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, error: The attachment could not be read.}
  card.verified:
    description: A card was verified.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: *card
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
  card.unverified:
    description: A card lost its verification.
    requires_collection: true
    hidden_fields: [card.access_list]
    schema: *card
    example: {card: {id: c-77, title: Returns, collection: support, version: 4}, actor_id: 7}
  verification.expired:
    description: A verification ran out.
    schema: &verification
      type: object
      properties:
        verification: {description: The card under review and its due date.}
        actor_id: {description: The user who asked. Absent on expiry.}
    example: {verification: {id: v-31, card_id: c-77, due_at: "2027-01-04T00:00:00Z"}}
  verification.requested:
    description: Someone asked for a card to be verified.
    schema: *verification
    example: {verification: {id: v-32, card_id: c-77, due_at: "2027-02-01T00:00:00Z"}, actor_id: 7}
  collection.created:
    description: A collection was created.
    schema:
      type: object
      properties:
        collection: {description: The new collection.}
        actor_id: {description: The user who did it.}
    example: {collection: {id: support, name: Support}, actor_id: 7}
  folder.updated:
    description: A folder changed.
    schema:
      type: object
      properties:
        folder: {description: The folder as it is now.}
        previous_attributes: {description: The old values of what changed.}
    example: {folder: {id: f-5, name: Shipping}, previous_attributes: {name: Delivery}}
  comment.created:
    description: Someone commented on a card.
    schema:
      type: object
      properties:
        comment: {description: The comment and its card.}
        actor_id: {description: The user who did it.}
    example: {comment: {id: cm-210, card_id: c-77, body: The deadline is now 60 days.}, actor_id: 7}
  draft.publish_requested:
    description: Someone asked for a draft to be published.
    schema:
      type: object
      properties:
        draft: {description: The draft to review.}
        actor_id: {description: The user who did it.}
    example: {draft: {id: d-18, title: Exchanges}, actor_id: 7}
  announcement.sent:
    description: An announcement went out.
    schema: &announcement
      type: object
      properties:
        announcement: {description: The announcement and its card.}
        actor_id: {description: The user who sent or read it.}
    example: {announcement: {id: an-9, card_id: c-77}, actor_id: 7}
  announcement.read:
    description: Someone read an announcement.
    schema: *announcement
    example: {announcement: {id: an-9, card_id: c-77}, actor_id: 12}
  question.unanswered:
    description: A question found no answer.
    schema:
      type: object
      properties:
        question: {description: What was asked.}
    example: {question: {id: q-404, text: How long do refunds take}}
  question.feedback_created:
    description: Someone rated an answer.
    schema:
      type: object
      properties:
        feedback: {description: The question and the rating of its answer.}
        actor_id: {description: The user who did it.}
    example: {feedback: {id: fb-66, question_id: q-405, helpful: true}, actor_id: 12}
  access_request.created:
    description: Someone asked for access.
    schema: &access_request
      type: object
      properties:
        access_request: {description: What was asked for and its status.}
        actor_id: {description: The user who asked or decided.}
    example: {access_request: {id: ar-3, collection: finance, status: pending}, actor_id: 12}
  access_request.resolved:
    description: A request for access was decided.
    schema: *access_request
    example: {access_request: {id: ar-3, collection: finance, status: approved}, actor_id: 7}
  user.created:
    description: A user was added.
    min_role: admin
    schema: &user
      type: object
      properties:
        user: {description: The user as they are now.}
        actor_id: {description: The user who did it.}
    example: {user: {id: 12, role: editor, active: true}, actor_id: 7}
  user.deactivated:
    description: A user was deactivated.
    min_role: admin
    schema: *user
    example: {user: {id: 12, role: editor, active: false}, actor_id: 7}
  group.member_added:
    description: A user joined a group.
    min_role: admin
    schema:
      type: object
      properties:
        group: {description: The group.}
        user_id: {description: The new member.}
    example: {group: {id: g-2, name: Support}, user_id: 12}
  api_key.expiring:
    description: An API key expires soon.
    min_role: admin
    schema:
      type: object
      properties:
        api_key: {description: The key's name and expiry. Never its token.}
    example: {api_key: {id: k-8, name: Help desk, expires_at: "2027-02-01T00:00:00Z"}}
  source.sync_completed:
    description: A source finished syncing.
    min_role: admin
    schema:
      type: object
      properties:
        source: {description: The source.}
        documents: {description: How many documents were read.}
    example: {source: {id: s-4, name: Product manuals}, documents: 128}
  import.sync_completed:
    description: An import finished.
    min_role: admin
    schema:
      type: object
      properties:
        import: {description: The import.}
        documents: {description: How many documents were read.}
    example: {import: {id: i-15}, documents: 42}
  import.document_failed:
    description: A document could not be imported.
    min_role: admin
    schema:
      type: object
      properties:
        import: {description: The import.}
        document: {description: The document that was left out.}
        error: {description: Why it failed.}
    example: {import: {id: i-15}, document: {name: warranty.pdf}, error: The file is encrypted.}
  job.completed:
    description: A job finished.
    min_role: admin
    schema: &job
      type: object
      properties:
        job: {description: The job and its status.}
        error: {description: Why it failed. Absent on success.}
    example: {job: {id: j-901, kind: reindex, status: completed}}
  job.failed:
    description: A job failed.
    min_role: admin
    schema: *job
    example: {job: {id: j-902, kind: reindex, status: failed}, error: The job ran out of time.}
  export.ready:
    description: An export can be downloaded.
    min_role: admin
    schema:
      type: object
      properties:
        export: {description: The export and when it expires.}
    example: {export: {id: e-27, format: csv, expires_at: "2027-01-11T09:30:00Z"}}
