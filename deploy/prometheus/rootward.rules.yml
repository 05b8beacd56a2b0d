# Alerts about Rootward itself. Send them to a person, not to Rootward.
groups:
  - name: rootward
    rules:
      - alert: RootwardServiceDown
        expr: up{job="rootward"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the token"
      - alert: RootwardRepairStuck
        expr: increase(rootward_repairs_total{stage="stuck"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A repair could not be undone, or its outcome is unknown; see `rootward incidents`
      - alert: RootwardDeadLetters
        # A counter's first value is no increase, so one that has just appeared counts too.
        expr: >-
          increase(rootward_dead_letters_total[15m]) > 0
          or (rootward_dead_letters_total > 0 unless rootward_dead_letters_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} could not handle an event; see `rootward dead-letters`"
      - alert: RootwardNotificationsFailing
        expr: rate(rootward_notifications_failed_total[10m]) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Messages to {{ $labels.receiver }} keep failing
