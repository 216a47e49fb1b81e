# Alert rules for Hookline. They assume that the scrape job is named "hookline".
# No rule fires for one customer's failing receiver: that customer gets an email.
groups:
  - name: hookline
    rules:
      - alert: HooklineDown
        expr: up{job="hookline"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not responding to scrapes."

      - alert: HooklineDatabaseUnreachable
        expr: hookline_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot commit to PostgreSQL. Its /readyz names the cause."

      - alert: HooklineNoDispatcher
        expr: absent(hookline_oldest_waiting_event_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No dispatcher is reporting. Events are stored, but may not be delivered.

      - alert: HooklineDeliveriesLate
        expr: max(hookline_oldest_waiting_event_seconds{receiver="healthy"}) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A webhook with a healthy receiver is {{ $value | humanizeDuration }} behind.
          description: Its receiver is slower than the publish rate, it is catching up, or dispatchers or PostgreSQL are overloaded.

      - alert: HooklineMostAttemptsFail
        expr: >
          sum(rate(hookline_attempts_total{outcome=~"dns|connection|tls|timeout"}[5m])) / sum(rate(hookline_attempts_total[5m])) > 0.5
          and sum(rate(hookline_attempts_total[5m])) > 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Most requests fail without an HTTP response. Check DNS, the firewall and the egress proxy.

      - alert: HooklineNATSUnreachable
        expr: hookline_nats_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach NATS. No events are lost, but latency rises by about a second."

      - alert: HooklineReadingFromDatabase
        expr: >
          sum(rate(hookline_events_followed_total{source="database"}[10m])) / sum(rate(hookline_events_followed_total[10m])) > 0.5
          and sum(rate(hookline_events_followed_total[10m])) > 50
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most events are read from PostgreSQL. JetStream is unavailable, or there is a large backlog.

      - alert: HooklineDescriptorsLow
        expr: process_open_fds{job="hookline"} / process_max_fds{job="hookline"} > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of file descriptors. Raise its limit."
