# SPDX-License-Identifier: BSD-3-Clause
"""against_tshark.py FILE...: holds `rdmacap print` and the filter words against tshark and Scapy."""
import os
import re
import subprocess
import sys

from packets import extension_size
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.utils import RawPcapReader

BUILD = os.environ["BUILD"]
TSHARK = ["tshark", "-n", "--disable-protocol", "rpcordma"]

# What `print` calls each of tshark's fields.
NUMBERS = {
    "bth.destqp": "qp", "bth.psn": "psn", "bth.p_key": "pkey", "deth.q_key": "qkey", "deth.srcqp": "srcqp",
    "reth.va": "va", "reth.r_key": "rkey", "reth.dmalen": "dmalen", "atomiceth.swapdt": "(?:swap|add)",
    "aeth.msn": "msn", "atomicacketh.origremdt": "original", "lrh.sl": "sl", "lrh.vl": "vl",
    "lrh.slid": "^lid", "lrh.dlid": "> lid", "cm.req": "REQ id", "cm.req.localqpn": "local-qp",
    "cm.req.startpsn": "start-psn", "cm.req.responderres": "resources", "cm.req.initdepth": "depth",
    "cm.req.retrcount": " retries", "cm.req.rnrretrcount": "rnr-retries", "cm.req.pkey": "path-pkey",
    "cm.req.serviceid.dport": " port", "cm.rep": "REP id", "cm.rep.remotecommid": "peer-id",
    "cm.rep.localqpn": "local-qp", "cm.rep.startpsn": "start-psn", "cm.rep.respres": "resources",
    "cm.rep.initdepth": "depth", "cm.rep.rnrretrcount": "rnr-retries", "cm.rtu.localcommid": "RTU id",
    "cm.rtu.remotecommid": "peer-id", "cm.rej.reason": "reason", "cm.dreq.localcommid": "DREQ id",
    "cm.req.remoteqpneecn": "peer-qp", "cm.drsp.remotecommid": "peer-id",
}
IWARP = {
    "iwarp_ddp.stag": " stag", "iwarp_ddp.tagged_offset": " to", "iwarp_ddp.qn": "queue", "iwarp_ddp.msn": "msn",
    "iwarp_ddp.mo": "offset", "iwarp_rdma.sinkstag": "sink-stag", "iwarp_rdma.sinkto": "sink-to",
    "iwarp_rdma.rdmardsz": "size", "iwarp_rdma.srcstag": "source-stag", "iwarp_rdma.srcto": "source-to",
    "iwarp_mpa.rev": "revision",
}
OTHERS = ["infiniband." + name for name in
          "bth bth.opcode bth.a bth.padcnt aeth.syndrome immdt ieth atomiceth.cmpdt mad.mgmtclass lrh lrh.pktlen".split()]
OTHERS += "frame.time_epoch frame.len frame.cap_len ip.src ipv6.src udp.dstport udp.length ip.dsfield ipv6.tclass \
infiniband.grh.tclass vlan.priority icmp.type".split()
FIELDS = ["infiniband." + name for name in NUMBERS] + list(IWARP) + OTHERS

NAMES = ("SEND_FIRST SEND_MIDDLE SEND_LAST SEND_LAST_IMM SEND_ONLY SEND_ONLY_IMM WRITE_FIRST WRITE_MIDDLE WRITE_LAST "
         "WRITE_LAST_IMM WRITE_ONLY WRITE_ONLY_IMM READ_REQUEST READ_RESPONSE_FIRST READ_RESPONSE_MIDDLE "
         "READ_RESPONSE_LAST READ_RESPONSE_ONLY ACK ATOMIC_ACK COMPARE_SWAP FETCH_ADD - SEND_LAST_INVALIDATE "
         "SEND_ONLY_INVALIDATE").split()
TRANSPORTS = {0: "RC", 1: "UC", 3: "UD", 5: "XRC"}


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def number(text):
    return int(text, 16 if text.startswith("0x") else 10)


class Packet:
    def __init__(self, row):
        self.fields = {name: value.split(",") for name, value in zip(FIELDS, row.split("\t")) if value}

    def get(self, name, index=-1):
        values = self.fields.get(name) or self.fields.get("infiniband." + name)
        return number(values[index]) if values else None

    def has(self, name):
        return "infiniband." + name in self.fields

    def code(self):
        opcode = self.get("bth.opcode")
        return opcode & 0x1F if opcode is not None and opcode >> 5 in TRANSPORTS else None

    def traffic_class(self):
        if self.has("grh.tclass") or self.has("lrh"):
            return self.get("grh.tclass") or 0
        return self.get("ipv6.tclass") if "ipv6.tclass" in self.fields else self.get("ip.dsfield")

    def congestion(self):
        return bytes.fromhex(self.fields["infiniband.bth"][0])[4] if self.has("bth") else 0


WORDS = {
    "rdma": lambda p: p.has("bth"),
    "not rdma": lambda p: not p.has("bth"),
    "rdma qp 0x21": lambda p: p.get("bth.destqp") == 0x21,
    "rdma qp 17 or 1": lambda p: p.get("bth.destqp") in (17, 1),
    "rdma psn 1003": lambda p: p.get("bth.psn") == 1003,
    "rdma pkey 0xffff": lambda p: p.get("bth.p_key") == 0xFFFF,
    "rdma op 100": lambda p: p.get("bth.opcode") == 100,
    "rdma op send": lambda p: p.code() in (0, 1, 2, 3, 4, 5, 22, 23),
    "rdma op write": lambda p: p.code() in range(6, 12),
    "rdma op read": lambda p: p.code() in range(12, 17),
    "rdma op atomic": lambda p: p.code() in (18, 19, 20),
    "rdma op ack": lambda p: p.code() == 17,
    "rdma nak": lambda p: (p.get("aeth.syndrome") or 0) >> 5 in (1, 3),
    "rdma rnr": lambda p: (p.get("aeth.syndrome") or 0) >> 5 == 1,
    "rdma cnp": lambda p: p.get("bth.opcode") in (128, 129),
    "rdma ecn": lambda p: p.has("bth") and (p.traffic_class() & 3 == 3 or p.congestion() >= 0x80),
    "rdma cm": lambda p: p.get("mad.mgmtclass") == 7,
    "rdma sl 3": lambda p: p.get("lrh.sl") == 3,
    "rdma lid 4": lambda p: 4 in (p.get("lrh.slid"), p.get("lrh.dlid")),
    "rdma src lid 4 and not rdma dst lid 2": lambda p: p.get("lrh.slid") == 4 and p.get("lrh.dlid") != 2,
}
matched = dict.fromkeys(WORDS, 0)
compared = {}


def expect(line, label, value):
    found = [number(text) for text in re.findall(rf"(?<![-\w]){label.strip()} (0x[0-9a-f]+|\d+)", line)]
    assert value in found, f"{label} should be {value} ({value:#x})"
    compared[label] = compared.get(label, 0) + 1


def check_rdma(packet, line):
    opcode, syndrome = packet.get("bth.opcode"), packet.get("aeth.syndrome") or 0
    for name, label in NUMBERS.items():
        if packet.has(name):
            expect(line, label, packet.get(name, 0))
    for name, label in [("immdt", "imm"), ("ieth", "invalidate")]:
        if packet.has(name):
            expect(line, label, int(packet.fields["infiniband." + name][0], 16))
    if opcode == 19:
        expect(line, "compare", packet.get("atomiceth.cmpdt"))
    if packet.code() is None:
        assert ": CNP " in line
    elif syndrome & 0x20:
        assert re.search(rf": {TRANSPORTS[opcode >> 5]} (\w+ )*NAK \(", line) and ("RNR" in line) == (syndrome < 0x40)
    else:
        assert f": {TRANSPORTS[opcode >> 5]} {NAMES[packet.code()]} qp" in line
    assert ("ackreq" in line) == bool(packet.get("bth.a"))
    assert ("FECN" in line, "BECN" in line) == (bool(packet.congestion() & 0x80), bool(packet.congestion() & 0x40))
    assert ("ECN CE" in line) == (packet.traffic_class() & 3 == 3)
    if packet.get("udp.dstport") == 4791:
        expect(line, "dscp", packet.traffic_class() >> 2)
        assert line.startswith(packet.fields.get("ipv6.src", packet.fields.get("ip.src"))[-1] + " > ")
        if ", length" in line:
            expect(line, "length", packet.get("udp.length") - 24 - extension_size(opcode) - packet.get("bth.padcnt"))
    if "vlan.priority" in packet.fields:
        expect(line, "priority", packet.get("vlan.priority"))
    assert ("icrc ok" if packet.get("frame.len") <= packet.get("frame.cap_len") else "icrc not captured") in line
    if "icmp.type" in packet.fields:
        assert f"IPoIB {packet.fields['ip.src'][0]} > " in line and "ICMP echo" in line


def check_scapy(path, lines):
    """Scapy computes the ICRC of RoCE v2 over IPv4."""
    reader = RawPcapReader(path)
    for (frame, meta), line in zip(reader, lines):
        if reader.linktype == 1 and frame[12:15] == b"\x08\x00\x45" and frame[36:38] == b"\x12\xb7" and meta.caplen == meta.wirelen:
            packet = IP(frame[14:14 + int.from_bytes(frame[16:18], "big")])
            packet[UDP].decode_payload_as(BTH)
            packet[BTH].icrc = None
            expect(line.replace("ok (", "ok "), "icrc ok", int.from_bytes(bytes(packet)[-4:], "big"))


def check(path):
    packets = [Packet(row) for row in run(*TSHARK, "-r", path, "-T", "fields", *(f"-e{name}" for name in FIELDS))]
    stamps, lines = zip(*(line.split(" ", 1) for line in run(BUILD + "/bin/rdmacap", "print", "-vtt", "--nano", "-r", path)))
    assert len(lines) == len(packets), path
    for index, (packet, stamp, line) in enumerate(zip(packets, stamps, lines)):
        try:
            assert stamp == packet.fields["frame.time_epoch"][0] and "[malformed]" not in line
            # The made packets have random fields, which break rules; the recorded ones break none.
            assert path.startswith("./") or "malformed" not in line
            line = line.split(" [malformed:")[0]
            if packet.has("bth"):
                check_rdma(packet, line)
            for name, label in IWARP.items():
                for value in packet.fields.get(name, []):
                    # tshark shows a frame at its last segment, and `print` at its first.
                    expect(" ".join(lines[max(index - 8, 0):index + 1]), label, number(value))
        except AssertionError as error:
            raise AssertionError(f"{path}, packet {index + 1}: {line}\n{packet.fields}") from error
    check_scapy(path, lines)
    for word, wanted in WORDS.items():
        expected = [str(i + 1) for i, packet in enumerate(packets) if wanted(packet)]
        run("with-library", "tcpdump", "-r", path, "-w", "selected.pcap", word)
        frames = [frame for frame, _ in RawPcapReader(path)]
        assert [frame for frame, _ in RawPcapReader("selected.pcap")] == [frames[int(i) - 1] for i in expected], (path, word)
        matched[word] += len(expected)


for argument in sys.argv[1:]:
    check(argument)
assert all(matched.values()), matched
assert set(NUMBERS.values()) | set(IWARP.values()) | {"icrc ok"} <= set(compared), compared
print(sum(compared.values()), "fields and", sum(matched.values()), "matches agree")
