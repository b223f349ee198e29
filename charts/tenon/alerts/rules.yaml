# A Prometheus rule file. The chart ships it as a PrometheusRule.
groups:
  - name: tenon
    rules:
      - alert: TenonDown
        expr: absent(karpenter_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of Tenon is being scraped."
          description: "Check that its pods run, and that Prometheus scrapes the port http-metrics."
      - alert: TenonHasNoLeader
        expr: count(karpenter_build_info) unless count(karpenter_cluster_state_node_count)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tenon runs, but no replica acts."
          description: "Read a replica's log, which says whose Lease it waits for or what it cannot list."
      - alert: TenonNotSynced
        expr: karpenter_cluster_state_unsynced_time_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not listed the cluster after five minutes."
          description: "GET /readyz names the kinds. Install their CRDs, or grant list and watch on them."
      - alert: TenonPodsUnschedulable
        expr: karpenter_scheduler_unschedulable_pods_count > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No node can be launched for {{ $value }} pods."
          description: "Run tenon explain on a pending pod, or read its FailedScheduling Event."
      - alert: TenonNodePoolNotReady
        expr: operator_nodepool_status_condition_count{type="Ready", status="False"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "NodePool {{ $labels.name }} can launch nothing."
          description: "Run kubectl describe nodepool, and mend the field or node class that it names."
      - alert: TenonNodePoolNearLimit
        expr: karpenter_nodepools_usage / (karpenter_nodepools_limit > 0) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "NodePool {{ $labels.nodepool }} has used over 90% of its {{ $labels.resource_type }} limit."
          description: "Raise spec.limits, or find the workload that grew."
      - alert: TenonNodesNotJoining
        expr: operator_nodepool_status_condition_count{type="NodeRegistrationHealthy", status="False"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The claims of NodePool {{ $labels.name }} keep timing out."
          description: "Read a machine's boot log, and check its role, its image and its route to the API server."
      - alert: TenonWorkloadsBackedOff
        expr: tenon_backed_off_workloads > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nothing is bought for {{ $value }} workloads, as new nodes do not take their pods."
          description: "Read the PlacementMissed Events of the pending pods."
      - alert: TenonCapacityShort
        expr: tenon_sold_out_offerings > 0 and on (job, instance) karpenter_scheduler_unschedulable_pods_count > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Pods wait while {{ $value }} offerings are sold out."
          description: "Allow more instance types, zones or capacity types, or raise the cloud's quota."
      - alert: TenonCloudCallsFailing
        expr: rate(karpenter_cloudprovider_errors_total{error!~"InsufficientCapacityError|NodeClaimNotFoundError"}[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.method }} calls to the cloud keep failing with {{ $labels.error }}."
          description: "Read the cloud's message in the log. Unauthorized means that Tenon's identity lacks a permission."
      - alert: TenonApiRequestsFailing
        expr: rate(client_go_request_total{code=~"401|403|5..|<error>"}[10m]) > 0.05 and on (job, instance) karpenter_build_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.method }} requests to the API server keep ending in {{ $labels.code }}."
          description: "Find the request in the log. For 403 check RBAC and admission webhooks, and otherwise the API server."
      - alert: TenonTerminationStuck
        expr: operator_nodeclaim_termination_current_time_seconds > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "NodeClaim {{ $labels.name }} was deleted over an hour ago, and its machine may still be paid for."
          description: "Read its conditions and its Node's FailedDraining Event, and free the pod or volume that they name."
      - alert: TenonMovesStopping
        expr: sum without (decision, reason, consolidation_type) (increase(karpenter_voluntary_disruption_queue_failures_total[1h])) > 5
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "More than five moves were stopped and undone in an hour."
          description: "Read the DisruptionBlocked Events of the nodes."
      - alert: TenonPlanFaults
        expr: increase(tenon_plan_violations_total[30m]) > 0
        for: 1m
        labels: {severity: info}
        annotations:
          summary: "The checker refused part of a plan, which was not acted on."
          description: "It is a bug in Tenon. Report it with the log line and the output of tenon snapshot."
