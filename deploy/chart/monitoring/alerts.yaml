# A plain Prometheus rule file. Series named stowage_* are taken from any job, so that resizer
# sidecars count too. A leader's series are aggregated, so that a new leader continues an alert.
groups:
  - name: stowage
    rules:
      - alert: StowageDriverDegraded
        expr: max by (kind, name) (stowage_driver_condition{type="Degraded"}) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.kind }} {{ $labels.name }} is degraded.'
          description: Run stowage status, or kubectl describe on it. Its Degraded condition or its Events name the cause, such as a pod that keeps crashing.
      - alert: StowageResizeStuck
        expr: max by (driver) (stowage_resize_oldest_seconds{state!~"node-pending|in-use"}) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A resize by {{ $labels.driver }} has not ended after an hour.
          description: Find the claim with stowage status -A. Then stowage explain quotes the driver, and says whether to lower the request, mend a Secret or wait.
      - alert: StowageModifyStuck
        expr: max by (driver) (stowage_modify_oldest_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A change of VolumeAttributesClass by {{ $labels.driver }} has not ended after an hour.
          description: Find the claim with stowage status -A. Then stowage explain says whether the class is missing or refused, and how to go back.
      - alert: StowageGrowthResizeStuck
        expr: max(stowage_growth_oldest_resize_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A claim grows no further, because its resize has not ended after an hour.
          description: Find it with kubectl get events -A --field-selector reason=ResizeStuck. Read its conditions, and check that a resizer runs for its driver.
      - alert: StowageVolumeAtLimit
        expr: max(stowage_growth_blocked_claims{reason="AtLimit"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} volume(s) are nearly full and at their size limit.'
          description: Find the claims whose stowage.dev/growth-blocked annotation says AtLimit. Raise the limit, or free space.
      - alert: StowageVolumeOutOfBudget
        expr: max(stowage_growth_blocked_claims{reason="BudgetSpent"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} volume(s) are nearly full and have no resize left in their budget.'
          description: Find the claims whose stowage.dev/growth-blocked annotation says BudgetSpent, and until when. Free space until then, and set a larger increase.
      - alert: StowageTotalNearlyReached
        expr: max by (policy) (stowage_growth_requested_bytes) / max by (policy) (stowage_growth_total_limit_bytes) >= 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The claims of the GrowthPolicy {{ $labels.policy }} request {{ $value | humanizePercentage }} of its totalLimit.
          description: None of them grows once it is reached. Raise the policy's totalLimit, or delete claims that nobody needs.
      - alert: StowageTotalReached
        expr: max(stowage_growth_blocked_claims{reason="TotalReached"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} volume(s) are nearly full, and a policy has reached its totalLimit.'
          description: Find the claims whose stowage.dev/growth-blocked annotation says TotalReached. Raise the totalLimit of the policy that it names, delete claims that nobody needs, or free space.
      - alert: StowageBackendFull
        expr: max by (reason) (stowage_growth_blocked_claims{reason=~"BackendFull|LowHeadroom"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} volume(s) are nearly full, and their backend has no room for more: {{ $labels.reason }}.'
          description: Find the claims whose stowage.dev/growth-blocked annotation gives this reason. Add storage to their backend, or free some. Growth then goes on by itself.
      - alert: StowageBackendRoomUnknown
        expr: max by (reason) (stowage_growth_blocked_claims{reason=~"CapacityUnknown|HeadroomUnknown"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} volume(s) are nearly full, and the room in their backend is unknown: {{ $labels.reason }}.'
          description: >-
            {{ if eq $labels.reason "CapacityUnknown" }}No CSIStorageCapacity has a figure for their class and place. Check that the driver and its provisioner run there.
            {{- else }}A policy's headroom query gives no figure. Try the query in Prometheus, and check --prometheus-url and the login.
            {{- end }} The claims' stowage.dev/growth-blocked annotation names the cause.
      - alert: StowageOwnerMustGrow
        expr: max by (reason) (stowage_growth_blocked_claims{reason=~"OwnerReverted|OwnerUnwritable|OwnerWouldBreak"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} volume(s) wait for a larger size in the resource that owns them: {{ $labels.reason }}.'
          description: >-
            Their stowage.dev/growth-blocked annotation names the resource, the field and the size to set.
            {{ if eq $labels.reason "OwnerReverted" }}Something has put the old size back, so set it in git.
            {{- else if eq $labels.reason "OwnerUnwritable" }}Set it by hand, or mend what the annotation says keeps Stowage from setting it.
            {{- else }}Set it by hand, or let Stowage do so: set owners to Update in the policy, and install with --owners.
            {{- end }}
      - alert: StowageOwnerNotGrowing
        expr: max(stowage_growth_blocked_claims{reason="OwnerGrowsItself"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} volume(s) are nearly full, and are left to an operator that has not grown them.'
          description: Find the claims whose stowage.dev/growth-blocked annotation says OwnerGrowsItself. Check their operator's own threshold and limit, or turn off the setting that the annotation names, so that Stowage grows them.
      - alert: StowageGroupBlocked
        expr: max(stowage_growth_blocked_claims{reason="GroupBlocked"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} volume(s) cannot grow, because another member of their group cannot.'
          description: Find the claims whose stowage.dev/growth-blocked annotation says GroupBlocked. It names the member and its cause. Mend that, or take the member out of the group.
      - alert: StowageGrowthBlocked
        expr: max by (reason) (stowage_growth_blocked_claims{reason!~"AtLimit|BudgetSpent|TotalReached|BackendFull|LowHeadroom|CapacityUnknown|HeadroomUnknown|OwnerReverted|OwnerUnwritable|OwnerWouldBreak|OwnerGrowsItself|GroupBlocked"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} volume(s) cannot grow: {{ $labels.reason }}.'
          description: Find the claims whose stowage.dev/growth-blocked annotation gives this reason. The rest of the annotation, and stowage explain, name the cause and the cure.
      - alert: StowagePolicyFlawed
        expr: max by (policy, reason) (stowage_growth_flawed_policy) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The GrowthPolicy {{ $labels.policy }} cannot do what it says: {{ $labels.reason }}.'
          description: Run stowage explain growthpolicy/{{ $labels.policy }}. It names the setting, the missing class or the failing headroom query.
      - alert: StowageNoLeader
        expr: max by (name) (leader_election_master_status{job="stowage-metrics"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Stowage holds the Lease {{ $labels.name }}.
          description: Its controllers do not run in Stowage. See whether another program holds the Lease, and read the replicas' logs for a missing right.
      - alert: StowageDown
        expr: absent(up{job="stowage-metrics"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Stowage is scraped, so there may be no leader.
          description: Check that Stowage's pods run, that Prometheus selects the ServiceMonitor, and that it can reach their http port. If you use moves, kubectl get namespaces -l stowage.dev/has-holds shows where a workload is held meanwhile.
      - alert: StowageWatchStale
        expr: max by (job, resource) (stowage_watch_stale_seconds) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The watch of {{ $labels.resource }} is down, so changes are missed.
          description: The log and /readyz name the cause. Check the API server, and the right to list and watch this resource.
      - alert: StowageKubeletWakeFailing
        expr: sum(increase(stowage_kubelet_wakes_total{result="failed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Stowage could not wake a kubelet, so resizes end a minute or so later.
          description: Find the cause with kubectl get events -A --field-selector reason=KubeletWakeFailed. Check the right to patch pods, and any webhook on them.
      - alert: StowageKubeletWakeUnguarded
        expr: max(stowage_kubelet_wake_unguarded) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No admission policy limits Stowage's right to patch pods, so waking kubelet is off.
          description: Apply the installation again, which restores the ValidatingAdmissionPolicy. Or install without waking, and delete the ClusterRoleBinding stowage-wake-pods.
      # No part has labels, so each continues the others' alert. The last one remembers whether there
      # was a hold when the replicas were last heard of.
      - alert: StowageMoveHoldLasting
        expr: >-
          max(stowage_move_oldest_hold_seconds) > 600
          or max(stowage_move_orphaned_holds) > 0
          or (last_over_time(max(stowage_move_holds)[6h:15s]) > 0 unless max(stowage_move_holds))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The hold of a VolumeMove keeps a workload from starting, and has not ended.
          description: Find it with kubectl get namespaces -l stowage.dev/has-holds, and see kubectl get volumemoves -o wide there. A large volume may still be verified. If the move is gone, or Stowage cannot go on, follow "Finish a move by hand" in docs/moving.md. Never remove a hold while its claim is missing.
      - alert: StowageMoveStalled
        expr: max(stowage_moves_stalled) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} VolumeMove(s) cannot go on until someone acts.'
          description: Run kubectl get volumemoves -A -o wide. Each one's message says what it waits for.
      - alert: StowageMoveFailed
        expr: max(stowage_moves_failed) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} VolumeMove(s) have failed, or could not be rolled back.'
          description: Run kubectl get volumemoves -A -o wide for the cause. Delete a failed move, and create another once that is mended. For a rollback, read status.rollbackFailure, and set spec.rollback to false.
      - alert: StowageMoveNotStarted
        expr: max(stowage_moves{phase="None"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} VolumeMove(s) have no status.'
          description: Check that a replica holds the Lease stowage-moves in kube-public, and read its log for a missing right.
  # Growth that does not work at all should be heard of within a minute.
  - name: stowage-growth
    interval: 15s
    rules:
      - alert: StowageNoUsage
        expr: max by (reason, source) (stowage_growth_fault{reason=~"KubeletUntrusted|NoSeries|NoToken|NoUsage"}) == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: 'Volumes do not grow, because the source {{ $labels.source }} gives no figures: {{ $labels.reason }}.'
          description: >-
            {{ if eq $labels.reason "KubeletUntrusted" }}The kubelets' certificates are self-signed, or signed by another CA. Use --usage-source=agent, which needs no certificate, or give --kubelet-ca.
            {{- else if eq $labels.reason "NoToken" }}No token for the kubelets can be had. Apply the installation again, which restores their ServiceAccount and the right to its tokens.
            {{- else if eq $labels.reason "NoSeries" }}Prometheus has no series of this cluster's volumes. Have it scrape the kubelets, and check --prometheus-selector.
            {{- else if eq $labels.source "agent" }}An agent is missing, silent or failing. Check the pods of the DaemonSet stowage-agent.
            {{- else if eq $labels.source "prometheus" }}Prometheus is down, or refuses the query. Check --prometheus-url and the login.
            {{- else }}A kubelet cannot be reached, or refuses. Check the network and the rights, or use --usage-source=agent.
            {{- end }} Run stowage status for the exact error.
      - alert: StowageCannotWriteClaims
        expr: max by (reason) (stowage_growth_fault{reason!~"KubeletUntrusted|NoSeries|NoToken|NoUsage"}) == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: 'Volumes do not grow, because their claims cannot be written: {{ $labels.reason }}.'
          description: >-
            {{ if eq $labels.reason "Forbidden" }}Stowage may not patch claims. Apply the installation again, which restores that right.
            {{- else if eq $labels.reason "WebhookFailing" }}A webhook on claims fails closed. Mend its server, or set its failurePolicy to Ignore.
            {{- else if eq $labels.reason "WatchFailing" }}Stowage cannot watch what decides how claims grow. Check the API server, or apply the installation again.
            {{- else if eq $labels.reason "WriteRefused" }}Admission refuses every change to a claim. Have it let Stowage through.
            {{- else }}Writes to claims keep failing. Check the API server.
            {{- end }} Run stowage status for the exact error.
