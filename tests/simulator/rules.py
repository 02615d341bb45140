# SPDX-License-Identifier: BSD-3-Clause
"""Holds one report to the truth. Each rule yields (key, expected, got) for what is wrong."""
import math
from collections import Counter, defaultdict

from model import CAUSES, FETCHES, TIMEOUT, US

BOUNDED = ["requests", "responses", "resent", "seq_naks", "rnr_naks", "other_naks", "messages", "bytes", "ecn_marks",
           "cnps"]
COUNTS = BOUNDED + ["missed", "timeouts"]
RESENT_BY = [f"resent_by.{cause}" for cause in CAUSES]
QUANTILES = {"median": 0.5, "p99": 0.99, "max": 1}


def counts_of(rows):
    counts = Counter()
    for row in rows:
        counts.update({key: row[key] for key in COUNTS})
        counts.update({f"resent_by.{cause}": count for cause, count in row["resent_by"].items()})
        counts["sum(resent_by)"] += sum(row["resent_by"].values())
    return counts


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


class Trial:
    def __init__(self, run, point, truths, complete, frames):
        self.run, self.point, self.truths, self.frames = run, point, truths, frames
        self.complete = complete  # doubled or not

    def faults(self, report):
        nulls = list(self.check_numbers(report["flows"]))
        yield from nulls or self.check_flows(report["flows"])
        yield from self.check_outcome(report)
        yield from self.check_findings(report.get("findings", []))

    @staticmethod
    def check_numbers(rows):
        for row in rows:
            values = {key: row.get(key) for key in COUNTS + ["gaps", "bytes_sent", "unanswered_retries"]}
            values |= {f"resent_by.{cause}": (row.get("resent_by") or {}).get(cause) for cause in CAUSES}
            yield from ((key, "a number", value) for key, value in values.items() if type(value) is not int)

    def check_flows(self, all_rows):
        address = self.run.link.address
        rows = grouped(all_rows, lambda row: (row["requester"]["address"], row["responder"]["address"]))
        truths = grouped(self.truths, lambda one: (address(one.flow.requester.host), address(one.flow.responder.host)))
        for hosts in sorted(rows.keys() | truths.keys(), key=str):
            for key, expected, got in self.check_pair_of_hosts(rows[hosts], truths[hosts]):
                yield f"{hosts[0]}>{hosts[1]} {key}", expected, got

    def check_pair_of_hosts(self, rows, truths):
        if not truths:
            yield "rows", 0, len(rows)
            return
        if any(row["pairing"] == "pooled" for row in rows):
            ports = {truth.flow.requester.udp_port for truth in truths}
            if len(truths) == 1 or self.run.link.has_udp_ports and len(ports) == len(truths):
                yield "pairing", "not pooled", "pooled"
            yield from self.check_counts(rows, truths)
            return
        # A reused QP has several flows, and may have several rows.
        rows_by_qp = grouped(rows, lambda row: row["responder"]["qp"])
        truths_by_qp = grouped(truths, lambda truth: truth.flow.responder.number)
        if not self.complete:
            rows_by_qp.pop(None, None)  # responses whose requests the capture lacks
            yield from self.check_counts(rows, truths)
        for qp in rows_by_qp.keys() - truths_by_qp.keys():
            yield "responder.qp", sorted(truths_by_qp), qp
        for qp, its_truths in truths_by_qp.items():
            for key, expected, got in self.check_qp(rows_by_qp[qp], its_truths):
                yield f"qp {qp} {key}", expected, got

    def check_qp(self, rows, truths):
        yield from self.check_counts(rows, truths)
        if not self.complete:
            return
        if not 1 <= len(rows) <= len(truths):
            yield "rows", len(truths), len(rows)
            return
        truth = truths[0]
        right = [truth.flow.requester.number] + [None] * (not truth.shows_requester_qp)
        for row in rows:
            if row["requester"]["qp"] not in right:
                yield "requester.qp", right[0], row["requester"]["qp"]
            if row["transport"] != truth.flow.transport:
                yield "transport", truth.flow.transport, row["transport"]
        if len(truths) == 1 and self.run.is_faultless and not self.point.doubling_delay:
            yield from self.check_latency(rows[0], truth)

    def check_counts(self, rows, truths):
        got = counts_of(rows)
        if self.complete:
            expected = sum((truth.counts for truth in truths), Counter())
            expected["sum(resent_by)"] = expected["resent"]
            exact, bounded = BOUNDED + ["missed", "sum(resent_by)"], []
            if all(truth.shows_causes for truth in truths):
                exact += RESENT_BY + ["timeouts"]
            elif all(truth.at_requester for truth in truths) or not any(map(has_fetches, truths)):
                bounded = ["timeouts"]  # from afar, a fetch that is asked again could have had either cause
        else:
            expected = sum((truth.ceilings() for truth in truths), Counter())
            exact, bounded = [], BOUNDED + ["missed"] * self.run.is_faultless
        yield from ((key, expected[key], got[key]) for key in exact if got[key] != expected[key])
        yield from ((key, f"at most {expected[key]}", got[key]) for key in bounded if got[key] > expected[key])

    @staticmethod
    def check_latency(row, truth):
        samples = truth.ack_latencies()
        has_atomics = any(message.operation in ("compare_swap", "fetch_add") for message in truth.flow.messages)
        if not samples or has_atomics or truth.flow.rounds:
            return
        for name, share in QUANTILES.items():
            # Definitions of a quantile differ by a rank.
            rank = share * (len(samples) - 1)
            low, high = samples[math.floor(rank)] / US, samples[math.ceil(rank)] / US
            got = (row["ack_latency_us"] or {}).get(name)
            if got is None or not 0.99 * low - 0.002 <= got <= 1.01 * high + 0.002:
                yield f"ack_latency_us.{name}", low if low == high else f"{low} to {high}", got

    def fitting_kinds(self):
        """The kinds of finding of which this capture must give one; none if it need not show trouble."""
        flows = [truth.flow for truth in self.truths if truth.at_requester]
        if not self.complete or self.run.is_faultless or not any(flow.rounds or flow.failed for flow in flows):
            return set()
        timed_out = any(TIMEOUT in flow.rounds for flow in flows)
        return self.run.planted_kinds or ({"loss", "timeout"} if timed_out else {"loss"})

    def allowed_outcomes(self):
        if self.fitting_kinds():
            return ["trouble"]
        if not self.run.is_faultless:
            return ["healthy", "trouble", "inconclusive"]
        if self.point.is_thin:
            return ["inconclusive"]
        if self.complete and not self.point.doubling_delay and self.run.settings.transport == "RC":
            return ["healthy"]
        return ["healthy", "inconclusive"]

    def check_outcome(self, report):
        outcome, allowed, fitting = report.get("outcome"), self.allowed_outcomes(), self.fitting_kinds()
        if outcome not in allowed:
            yield "outcome", " or ".join(allowed), outcome
        elif report["healthy"] != (outcome == "healthy"):
            yield "healthy", outcome == "healthy", report["healthy"]
        kinds = {finding["kind"] for finding in report.get("findings", []) if finding["severity"] != "note"}
        if fitting and not fitting & kinds:
            yield "findings.kind", " or ".join(sorted(fitting)), sorted(kinds)

    def check_findings(self, findings):
        for finding in findings:
            if finding["kind"] in ("icrc", "malformed"):
                yield "findings.kind", "neither icrc nor malformed", f"{finding['kind']} ({finding['text']})"
            if finding["packet"] is not None and not 1 <= finding["packet"] <= self.frames:
                yield "findings.packet", f"1 to {self.frames}", finding["packet"]


def has_fetches(truth):
    return any(message.operation in FETCHES for message in truth.flow.messages)
