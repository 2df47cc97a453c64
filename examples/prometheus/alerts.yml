# Alert rules to start from. They expect the scrape job to be called pontoon; see docs/operations.md.
groups:
  - name: pontoon
    rules:
      - alert: PontoonDown
        expr: up{job="pontoon"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: PontoonCannotStore
        expr: increase(pontoon_commits_refused_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "The disk of {{ $labels.instance }} is full or failing, and publishers are refused."

      - alert: PontoonSlowCommits
        expr: histogram_quantile(0.99, rate(pontoon_commit_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Commits on {{ $labels.instance }} take {{ $value | humanizeDuration }}."

      - alert: PontoonQueueNearlyFull
        expr: pontoon_queue_bytes / pontoon_queue_max_spool_bytes > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.vpn }}/{{ $labels.queue }} is at {{ $value | humanizePercentage }} of its max_spool."

      - alert: PontoonQueueStuck
        expr: pontoon_queue_messages > 0 and increase(pontoon_queue_dequeued_total[15m]) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Nothing leaves queue {{ $labels.vpn }}/{{ $labels.queue }}, which holds {{ $value }} messages."

      # A reason has no series until its first discard, which the second line catches.
      - alert: PontoonQueueDiscards
        expr: |
          increase(pontoon_queue_discards_total{reason!="purged"}[10m]) > 0
          or (pontoon_queue_discards_total{reason!="purged"} unless pontoon_queue_discards_total offset 10m)
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.vpn }}/{{ $labels.queue }} refuses or discards messages: {{ $labels.reason }}."

      - alert: PontoonBridgeOrWebhookNotUp
        expr: count without (state) (pontoon_state{kind=~"bridge|rest_delivery_point", state!="up"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.vpn }}/{{ $labels.name }} is not up. `pontoon status` says why."

      - alert: PontoonConnectionsNearLimit
        expr: pontoon_connections / pontoon_max_connections > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of --max-connections."

      - alert: PontoonCertificateExpires
        expr: pontoon_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}."
