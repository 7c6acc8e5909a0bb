# Example alerts for Prometheus. They take each scrape job to be one cluster.
# Test them with: promtool test rules deploy/alerts.test.yml
groups:
  - name: ebb
    rules:
      # Above a day, so that a daily window does not set it off. With kv_ttl_job_interval, lower it
      # to a few intervals.
      - alert: EbbRowsOverdue
        expr: max by (job, tenant) (ebb_ttl_overdue_seconds) > 26 * 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Tenant {{ $labels.tenant }} still has rows that expired long ago
          action: The console's TTL page and oceanbase.DBA_EBB_TTL_TABLES give the reason.

      # The gauge is 0 for a task that is suspended, switched off or outside its window. The least
      # counts, since a node that is cut off hears of no progress.
      - alert: EbbTaskStuck
        expr: min by (job, tenant) (ebb_ttl_task_stalled_seconds) > 600
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The TTL task of tenant {{ $labels.tenant }} makes no progress
          action: Look for a tablet without a majority, or a full memstore.

      # A restart takes less than this.
      - alert: EbbReplicaLost
        expr: max by (job) (ebb_tablets_short_of_replicas + ebb_replicas_damaged) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Some tablets are short of a replica
          action: Start the node that is down, or replace it.

      - alert: EbbMajorityLost
        expr: min by (job) (ebb_tablets_without_majority) > 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: Some tablets have no majority, and take no writes
          action: Start the nodes that are down.

      # Half of the default max_clock_offset.
      - alert: EbbClockOffset
        expr: abs(ebb_clock_offset_seconds) > 0.25
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The clock of {{ $labels.instance }} is off
          action: Check its time service. Once most clocks disagree, writes and expiry stop.

      - alert: EbbDiskLow
        expr: ebb_disk_low == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} refuses new data for want of disk"
          action: Free some of its disk, or add a node. Writes then resume by themselves.

      - alert: EbbNodeNotReady
        expr: ebb_ready == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is up, and does not serve"
          action: Its /health says what it waits for.

      # The other alerts need a node to report. This one finds Ebb's jobs by what they last reported.
      - alert: EbbClusterSilent
        expr: max by (job) (up) == 0 and on (job) last_over_time(ebb_build_info[1d])
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No node of {{ $labels.job }} answers
          action: Start the nodes, or mend the scrape's address or account.
