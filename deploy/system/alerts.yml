# Alerts for Prometheus, which must scrape profdb's /metrics in a job named profdb.
groups:
  - name: profdb
    rules:
      - alert: ProfdbDown
        expr: up{job="profdb"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: profdb on {{ $labels.instance }} does not answer, and agents drop their profiles.
      - alert: ProfdbRefusesProfiles
        expr: rate(profdb_refusals_total{door=~"ingest|push|otlp"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: profdb on {{ $labels.instance }} refuses uploads as {{ $labels.cause }}; its log has the details.
      - alert: ProfdbFallsBehind
        expr: min_over_time(profdb_queue_depth[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: On {{ $labels.instance }}, {{ $labels.lane }} always wait for a worker.
      - alert: ProfdbScrapeFails
        expr: profdb_scrape_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: profdb cannot pull {{ $labels.url }}; `profdb status` says why.
      - alert: ProfdbIgnoresAFile
        expr: profdb_reload_failing == 1 or profdb_scrape_file_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: profdb on {{ $labels.instance }} runs on old settings, since it cannot use a changed file.
      - alert: ProfdbRetentionFails
        expr: increase(profdb_retention_failures_total[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: profdb on {{ $labels.instance }} cannot remove old data; its log says why.
      - alert: ProfdbKeepsTooMuch
        expr: profdb_retention_over_size == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: On {{ $labels.instance }}, what may not be removed is more than max-size.
      - alert: ProfdbCertificateExpires
        expr: profdb_tls_expiry_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate of profdb on {{ $labels.instance }} expires within 14 days.
      - alert: ProfdbRulesFail
        expr: increase(profdb_rule_failures_total[10m]) > 0 or profdb_webhook_pending > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: profdb on {{ $labels.instance }} cannot run a rule or deliver a finding; its log says why.
      - alert: ProfdbFoundRegression
        expr: time() - profdb_regression_found_seconds < 3600
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.function }} became slower at {{ $labels.at }}; `profdb findings` has the details.'
