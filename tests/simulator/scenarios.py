# SPDX-License-Identifier: BSD-3-Clause
"""The scenarios. Each sets up a Run."""
from fabric import Effect
from model import ACK, ACKNOWLEDGE, MS, SECOND, US, Message, Recovery, Role
from points import WHOLE_PACKETS
from run import ROCE_LINKS
from wire import TRIMMED_PAYLOAD

SCENARIOS = {}
LARGE = {"deep_window", "deep_window_loss"}  # these run with the first seed only


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def requests(sighting):
    return sighting.packet.role is Role.REQUEST


def responses(sighting):
    return sighting.packet.role is Role.RESPONSE


def acks(sighting):
    return responses(sighting) and sighting.packet.opcode == ACKNOWLEDGE and sighting.packet.syndrome == ACK


def naks(sighting):
    return sighting.packet.syndrome != ACK


def lose(run, selects, low=0.005, high=0.05):
    run.plant(Effect.DROP, selects, run.dice.uniform(low, high))


def star_perhaps_lossy(run):
    run.star()
    if run.dice.random() < 0.4:
        lose(run, requests)


def star_in_step(run, **fixed):
    run.star(psns="zero", in_step=True, qps=run.dice.randint(2, 6), messages=25, **fixed)


# Without a fault

@scenario
def clean(run):
    run.star(hosts=run.dice.randint(2, 4))


@scenario
def whole_packets(run):
    run.star(messages=12)
    run.impair(snap_length=WHOLE_PACKETS)


@scenario
def sparse_acks(run):
    run.star(operations="push", messages=150, qps=1, window=512, ack_every=run.dice.choice([0, 64, 256]),
             coalesce=run.dice.choice([0, 5 * US, 20 * US]))


@scenario
def sprayed(run):
    run.star(link=run.dice.choice(ROCE_LINKS), operations="write", recovery=Recovery.SPRAYING,
             spray=run.spread(US, 20 * US), longest=run.dice.choice([1, 16]), window=512)


@scenario
def busy(run):
    run.star(link=run.dice.choice(ROCE_LINKS), operations="push", hosts=3, messages=80, idle=0, gap=2 * US,
             rtt=run.spread(4 * US, 50 * US), timeout=run.spread(MS, 4 * SECOND))
    run.plant(Effect.MARK, requests, run.dice.uniform(0.02, 0.3))
    for _ in range(run.dice.randint(1, 4)):
        run.fabric.at(run.dice.randrange(400 * US), run.fabric.pause, run.hosts[0], run.spread(2 * US, 20 * US))


@scenario
def brief_rnr(run):
    run.star(operations="send", messages=100, rtt=run.spread(2 * US, 200 * US), rnr_code=run.dice.choice([1, 4, 7, 12]))
    for message in run.dice.sample(run.flows[0].messages, run.dice.randint(1, 2)):
        message.rnr_naks = 1


@scenario
def nccl(run):
    star_in_step(run, link=run.dice.choice(ROCE_LINKS), ports=run.dice.choice(["formula", "formula", "arbitrary"]))


@scenario
def ucx(run):
    star_in_step(run, ports="one")


@scenario
def reused_qp(run):
    run.star(psns="zero", qps=1, both_ways=False)
    first = run.flows[0]
    run.add_flow(first.requester, first.responder, run.workload(start=run.dice.randint(5, 60) * SECOND))


@scenario
def unreliable_connection(run):
    run.star(transport="UC", operations="push")
    if run.dice.random() < 0.5:
        lose(run, requests)


@scenario
def datagrams(run):
    run.star(transport="UD", operations="send", longest=1)
    if run.dice.random() < 0.5:
        lose(run, requests)


@scenario
def deep_window(run):
    run.star(operations="write", qps=1, both_ways=False, mtu=256, rtt=10 * MS, gap=90, window=1 << 17, ack_every=64)
    run.flows[0].messages = [Message("write", 256 * 100) for _ in range(1150)]
    del run.points[1:]


# With a fault

@scenario
def deep_window_loss(run):
    deep_window(run)
    lost_psn = run.flows[0].first_psn + run.dice.randrange(1000, 3000)
    run.plant(Effect.DROP, lambda one: requests(one) and one.packet.psn == lost_psn and not one.packet.cause)


@scenario
def lost_requests(run):
    run.star()
    lose(run, requests)


@scenario
def lost_acks(run):
    run.star(operations="push", window=16)
    lose(run, acks, 0.1, 0.4)


@scenario
def lost_naks(run):
    run.star(operations="push", window=16)
    lose(run, requests)
    lose(run, naks, 0.3, 1)


@scenario
def lost_read_responses(run):
    run.star(operations=run.dice.choice(["read", "read", "mixed"]), window=run.dice.choice([16, 64]))
    lose(run, responses)


@scenario
def lost_anything(run):
    run.star(window=run.dice.choice([16, 64]))
    lose(run, requests)
    lose(run, responses)


@scenario
def short_timeouts(run):
    """About a third of the packets are sent again, so soon that they could pass for a mirror's copies."""
    run.star(operations="push", longest=1, messages=150, window=1, rtt=run.spread(2 * US, 3 * US),
             timeout=run.spread(30 * US, 200 * US))
    lose(run, run.dice.choice([requests, acks]), 0.25, 0.35)


@scenario
def selective_repeat(run):
    run.star(operations="push", recovery=Recovery.SELECTIVE_REPEAT)
    lose(run, requests)


@scenario
def nccl_loss(run):
    nccl(run)
    lose(run, requests, high=0.02)


@scenario
def ucx_loss(run):
    ucx(run)
    lose(run, requests, high=0.02)


@scenario
def trimming(run):
    run.star(link=run.dice.choice(ROCE_LINKS), operations="push", messages=30,
             recovery=run.dice.choice([Recovery.GO_BACK_N, Recovery.SELECTIVE_REPEAT]))
    run.plant(Effect.TRIM, lambda one: one.packet.payload > TRIMMED_PAYLOAD, run.dice.uniform(0.01, 0.05))
    if run.dice.random() < 0.5:
        run.impair(snap_length=WHOLE_PACKETS)


@scenario
def long_rnr(run):
    run.star(operations="send", rnr_code=28, window=16)
    run.dice.choice(run.flows[0].messages).rnr_naks = run.dice.randint(8, 20)
    run.planted_kinds = {"rnr"}


@scenario
def mtu_black_hole(run):
    run.star(operations="push", mtu=run.dice.choice([2048, 4096]), retries=7, both_ways=False, ack_every=0)
    for flow in run.flows:
        flow.messages[:0] = [Message("send", run.dice.randint(1, 1024)) for _ in range(8)] + [Message("write", 20000)]
    run.plant(Effect.DROP, lambda one: one.packet.payload > 1400)
    run.may_fail, run.planted_kinds = True, {"mtu"}


@scenario
def dead_peer(run):
    run.star(retries=7, both_ways=False, window=16, messages=60, longest=4)
    death = run.settings.death = run.dice.choice([0, run.dice.randint(run.settings.rtt, 2 * run.settings.rtt)])
    run.plant(Effect.DROP, lambda one: requests(one) and one.time >= death)
    run.may_fail, run.planted_kinds = True, {"unanswered", "timeout"} if death else {"unanswered"}


@scenario
def access_error(run):
    run.star(operations="write")
    message = run.dice.choice(run.flows[0].messages)
    message.length, message.forbidden = message.length or 1, True
    run.may_fail, run.planted_kinds = True, {"nak"}


# With an imperfect capture

@scenario
def missed(run):
    star_perhaps_lossy(run)
    run.impair(misses=run.dice.uniform(0.005, 0.2), burst=run.dice.choice([1, 1, 10, 50]))


@scenario
def mostly_missed(run):
    run.star(messages=200, qps=1)
    run.impair(misses=run.dice.uniform(0.7, 0.9))


@scenario
def sampled(run):
    run.star(messages=400, qps=1)
    run.impair(sampling=run.dice.choice([5, 7, 16, 31]))


@scenario
def doubled(run):
    star_perhaps_lossy(run)
    run.impair(doubling_delay=run.spread(50, 20 * US), doubles_only_from=run.dice.choice([None, None, *run.hosts]))


@scenario
def cut(run):
    """The snap length falls in or near the transport headers."""
    star_perhaps_lossy(run)
    run.impair(snap_length=run.dice.randint(36, 48) if run.settings.link == "infiniband" else run.dice.randint(54, 96))


@scenario
def reordered(run):
    star_perhaps_lossy(run)
    run.impair(jitter=run.spread(US, 5 * US), sorted_by_stamp=run.dice.random() < 0.7)


@scenario
def one_sided(run):
    star_perhaps_lossy(run)
    run.impair(only_from=run.dice.choice(run.hosts))


@scenario
def mid_flow(run):
    star_perhaps_lossy(run)
    run.impair(part=(run.dice.randint(5, 40) / 100, run.dice.randint(60, 95) / 100))


@scenario
def nccl_missed(run):
    run.dice.choice([nccl, ucx])(run)
    run.impair(misses=run.dice.uniform(0.005, 0.1), part=(run.dice.choice([0, 0.2]), 1))


@scenario
def infiniband_sniffer(run):
    run.star(link="infiniband")
    lose(run, requests)
    run.impair(misses_own_retransmissions=True)
