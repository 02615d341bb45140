#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Holds `rdmacap report --json` to the truth of simulated runs."""
import argparse
import functools
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rules import Trial
from run import Run
from scenarios import LARGE, SCENARIOS
from truth import truths_at

FAULTS_SHOWN = 3


def judge_point(options, run, point, stem):
    """Writes one point's capture, and returns what is wrong with its report."""
    passed = run.fabric.taps[point.place]
    kept = point.keep(passed, run.dice)
    if not kept:
        return []
    frames = point.write(f"{stem}.pcap", run.link, kept, run.dice)
    truths = truths_at(point, passed, kept)
    try:
        result = subprocess.run([options.rdmacap, "report", "--json", f"{stem}.pcap"], capture_output=True, text=True,
                                timeout=60)
    except subprocess.TimeoutExpired:
        return [("time", "under 60 s", "no end")]
    if options.keep:
        Path(f"{stem}.report.json").write_text(result.stdout)
        Path(f"{stem}.truth.json").write_text(json.dumps([describe(run, truth) for truth in truths], indent=1))
    if result.returncode:
        return [("status", 0, f"{result.returncode} {result.stderr[:200]!r}")]
    trial = Trial(run, point, truths, len(kept) == len(passed) and not point.blurs, frames)
    try:
        return list(trial.faults(json.loads(result.stdout)))
    except (ValueError, KeyError, TypeError) as error:
        return [("JSON", "the documented keys", repr(error))]


def describe(run, truth):
    flow = truth.flow
    ends = {name: {"address": run.link.address(qp.host), "qp": qp.number, "udp_port": qp.udp_port}
            for name, qp in (("requester", flow.requester), ("responder", flow.responder))}
    return ends | {"first_psn": flow.first_psn, "rounds": " ".join(flow.rounds), **dict(sorted(truth.counts.items()))}


def judge_run(options, job):
    """Returns the scenario's name, and a line if the run failed."""
    name, seed = job
    run = Run(name, seed)
    SCENARIOS[name](run)
    try:
        run.simulate()
    except AssertionError as error:
        return name, f"{name} {seed}: the simulator broke an invariant: {error} | {run.describe()}"
    with tempfile.TemporaryDirectory() as scratch:
        stem = Path(options.keep or scratch, f"{name}-{seed}")
        faults = [f"[{point.name}] {key}: expected {expected}, got {got}" for point in run.points
                  for key, expected, got in judge_point(options, run, point, f"{stem}-{point.name}")]
    if not faults:
        return name, None
    if len(faults) > FAULTS_SHOWN and not options.keep:
        faults[FAULTS_SHOWN:] = [f"{len(faults) - FAULTS_SHOWN} more"]
    return name, f"{name} {seed}: {'; '.join(faults)} | {run.describe()}"


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, epilog="scenarios: " + " ".join(SCENARIOS))
    parser.add_argument("--rdmacap", default="rdmacap", metavar="PATH")
    parser.add_argument("--keep", metavar="DIR", help="save captures, reports and truths, and show every fault")
    parser.add_argument("--seeds", type=seed_range, default="1-20", metavar="A-B")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO")
    options = parser.parse_args()
    for name in set(options.scenarios) - SCENARIOS.keys():
        parser.error(f"no such scenario: {name}")
    if not options.seeds:
        parser.error("the range of seeds is empty")
    if not shutil.which(options.rdmacap):
        parser.error(f"cannot run {options.rdmacap}; give --rdmacap")
    return options


def main():
    options = parse_arguments()
    if options.keep:
        os.makedirs(options.keep, exist_ok=True)
    names = sorted(options.scenarios or SCENARIOS, key=lambda name: name not in LARGE)
    jobs = [(name, seed) for name in names for seed in (options.seeds[:1] if name in LARGE else options.seeds)]
    runs, failures = Counter(), Counter()
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        for name, failure in pool.imap(functools.partial(judge_run, options), jobs):
            runs[name] += 1
            if failure:
                failures[name] += 1
                print(failure, flush=True)
    for name, count in runs.items():
        print(f"{name:24}{count - failures[name]:4} of {count} passed")
    print(f"{failures.total()} of {runs.total()} runs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
