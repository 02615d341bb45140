# SPDX-License-Identifier: BSD-3-Clause
# Prometheus alert rules for rdmacap monitor, at its default interval of a minute.
groups:
  - name: rdmacap
    rules:
      - alert: RdmaMonitorSilent
        expr: time() - rdmacap_updated_timestamp_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "The monitor of {{ $labels.port }} has written nothing for 5 minutes."
      - alert: RdmaPortDown
        expr: rdmacap_port_link_up == 0 and rdmacap_running == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.port }} has no link, or its adapter is gone."
      - alert: RdmaPortPaused
        expr: rate(rdmacap_port_paused_seconds_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The switch pauses {{ $labels.port }} for over a tenth of the time."
      - alert: RdmaPortErrors
        expr: increase(rdmacap_port_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The error counters of {{ $labels.port }} keep rising."
      - alert: RdmaRetransmissions
        expr: rdmacap_peer_resent_packets_per_second / rdmacap_peer_packets_per_second > 0.01
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the packets between {{ $labels.port }} and {{ $labels.peer }} are resent."
