rule_files: [alerts.yml]

tests:
  - name: rows that wait for a daily window are not overdue
    interval: 1m
    input_series:
      - series: ebb_ttl_overdue_seconds{job="a", instance="1", tenant="1002"}
        values: 86400+60x200
      - series: ebb_ttl_overdue_seconds{job="a", instance="2", tenant="1002"}
        values: 0x200
    alert_rule_test:
      - { eval_time: 1h, alertname: EbbRowsOverdue }
      - eval_time: 130m
        alertname: EbbRowsOverdue
        exp_alerts:
          - exp_labels: { job: a, tenant: "1002", severity: warning }
            exp_annotations:
              summary: Tenant 1002 still has rows that expired long ago
              action: The console's TTL page and oceanbase.DBA_EBB_TTL_TABLES give the reason.

  - name: a task is stuck only if no node sees it move
    interval: 1m
    input_series:
      - series: ebb_ttl_task_stalled_seconds{job="a", instance="1", tenant="1002"}
        values: 0+60x60
      - series: ebb_ttl_task_stalled_seconds{job="a", instance="2", tenant="1002"}
        values: 0x20 60+60x39
    alert_rule_test:
      - { eval_time: 25m, alertname: EbbTaskStuck }
      - eval_time: 35m
        alertname: EbbTaskStuck
        exp_alerts:
          - exp_labels: { job: a, tenant: "1002", severity: warning }
            exp_annotations:
              summary: The TTL task of tenant 1002 makes no progress
              action: Look for a tablet without a majority, or a full memstore.

  - name: a restart loses no replica, but a long absence or damage does
    interval: 1m
    input_series:
      - series: ebb_tablets_short_of_replicas{job="a", instance="1"}
        values: 0 7 7 0x9 7x7 0x20
      - series: ebb_replicas_damaged{job="a", instance="1"}
        values: 0x29 1x10
    alert_rule_test:
      - { eval_time: 2m, alertname: EbbReplicaLost }
      - eval_time: 19m
        alertname: EbbReplicaLost
        exp_alerts: &lost
          - exp_labels: { job: a, severity: warning }
            exp_annotations:
              summary: Some tablets are short of a replica
              action: Start the node that is down, or replace it.
      - { eval_time: 29m, alertname: EbbReplicaLost }
      - { eval_time: 39m, alertname: EbbReplicaLost, exp_alerts: *lost }

  - name: one node that is cut off is not a lost majority
    interval: 1m
    input_series:
      - series: ebb_tablets_without_majority{job="a", instance="1"}
        values: 7x20
      - series: ebb_ready{job="a", instance="1"}
        values: 0x20
      - series: ebb_tablets_without_majority{job="a", instance="2"}
        values: 0x9 7x10
    alert_rule_test:
      - { eval_time: 9m, alertname: EbbMajorityLost }
      - eval_time: 9m
        alertname: EbbNodeNotReady
        exp_alerts:
          - exp_labels: { job: a, instance: "1", severity: warning }
            exp_annotations:
              summary: 1 is up, and does not serve
              action: Its /health says what it waits for.
      - eval_time: 12m
        alertname: EbbMajorityLost
        exp_alerts:
          - exp_labels: { job: a, severity: critical }
            exp_annotations:
              summary: Some tablets have no majority, and take no writes
              action: Start the nodes that are down.

  - name: a clock that is behind is as wrong as one that is ahead
    interval: 1m
    input_series:
      - series: ebb_clock_offset_seconds{job="a", instance="1"}
        values: 0.01x10
      - series: ebb_clock_offset_seconds{job="a", instance="2"}
        values: -0.3x10
    alert_rule_test:
      - eval_time: 5m
        alertname: EbbClockOffset
        exp_alerts:
          - exp_labels: { job: a, instance: "2", severity: warning }
            exp_annotations:
              summary: The clock of 2 is off
              action: Check its time service. Once most clocks disagree, writes and expiry stop.

  - name: a cluster is silent once its last node is, and other jobs are not its concern
    interval: 1m
    input_series:
      - series: up{job="a", instance="1"}
        values: 1 0x30
      - series: up{job="a", instance="2"}
        values: 1x9 0x21
      - series: ebb_build_info{job="a", instance="2"}
        values: 1x9 stale
      - series: up{job="printer", instance="3"}
        values: 0x31
    alert_rule_test:
      - { eval_time: 9m, alertname: EbbClusterSilent }
      - eval_time: 30m
        alertname: EbbClusterSilent
        exp_alerts:
          - exp_labels: { job: a, severity: critical }
            exp_annotations:
              summary: No node of a answers
              action: Start the nodes, or mend the scrape's address or account.

  - name: a disk is low once it has stayed below its reserve
    interval: 1m
    input_series:
      - series: ebb_disk_low{job="a", instance="1"}
        values: 0 1 0 1x5
    alert_rule_test:
      - { eval_time: 1m, alertname: EbbDiskLow }
      - eval_time: 5m
        alertname: EbbDiskLow
        exp_alerts:
          - exp_labels: { job: a, instance: "1", severity: critical }
            exp_annotations:
              summary: 1 refuses new data for want of disk
              action: Free some of its disk, or add a node. Writes then resume by themselves.
