# SPDX-License-Identifier: BSD-3-Clause
# For promtool test rules. Port a is in trouble. Port b is near each threshold, and must stay quiet.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rdmacap_updated_timestamp_seconds{port="a"}', values: 0+0x30}
      - {series: 'rdmacap_updated_timestamp_seconds{port="b"}', values: 0+60x30}
      - {series: 'rdmacap_running{port="a"}', values: 1+0x30}
      - {series: 'rdmacap_running{port="b"}', values: 0+0x30}
      - {series: 'rdmacap_port_link_up{port="a"}', values: 1+0x10 0+0x20}
      - {series: 'rdmacap_port_link_up{port="b"}', values: 0+0x30}
      - {series: 'rdmacap_port_paused_seconds_total{port="a"}', values: 0+20x30}
      - {series: 'rdmacap_port_paused_seconds_total{port="b"}', values: 0+5x30}
      - {series: 'rdmacap_port_errors_total{port="a"}', values: 0+1x30}
      - {series: 'rdmacap_port_errors_total{port="b"}', values: 0+0x17 900+0x12}
      - {series: 'rdmacap_peer_packets_per_second{port="a",peer="10.0.0.2"}', values: 1000+0x30}
      - {series: 'rdmacap_peer_packets_per_second{port="b",peer="10.0.0.2"}', values: 1000+0x30}
      - {series: 'rdmacap_peer_resent_packets_per_second{port="a",peer="10.0.0.2"}', values: 20+0x30}
      - {series: 'rdmacap_peer_resent_packets_per_second{port="b",peer="10.0.0.2"}', values: 9+0x30}
    alert_rule_test:
      - alertname: RdmaMonitorSilent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, port: a}
            exp_annotations: {summary: The monitor of a has written nothing for 5 minutes.}
      - alertname: RdmaPortDown
        eval_time: 12m
      - alertname: RdmaPortDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, port: a}
            exp_annotations: {summary: "a has no link, or its adapter is gone."}
      - alertname: RdmaPortPaused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, port: a}
            exp_annotations: {summary: The switch pauses a for over a tenth of the time.}
      - alertname: RdmaPortErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, port: a}
            exp_annotations: {summary: The error counters of a keep rising.}
      - alertname: RdmaRetransmissions
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, port: a, peer: 10.0.0.2}
            exp_annotations: {summary: Over 1% of the packets between a and 10.0.0.2 are resent.}
