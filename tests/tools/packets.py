# SPDX-License-Identifier: BSD-3-Clause
"""Builds packets from the specifications, sharing nothing with the product.

As a program, `packets.py DIR` writes captures of what the recorded ones lack.
"""
import random
import struct
import sys
import zlib

ETHERNET, SLL, ERF, INFINIBAND, SLL2 = 1, 113, 197, 247, 276
RC = list(range(0x15)) + [0x16, 0x17]
OPCODES = RC + list(range(0x20, 0x2C)) + [0x64, 0x65] + [0xA0 + code for code in RC]
HAS_PAYLOAD = set(range(12)) | {13, 14, 15, 16, 0x16, 0x17}


def extension_size(opcode):
    code, transport = opcode & 0x1F, opcode >> 5
    return (8 * (transport == 3) + 4 * (transport == 5 and not 13 <= code <= 18)
            + 16 * (code in (6, 10, 11, 12)) + 28 * (code in (19, 20))
            + 4 * (code in (13, 15, 16, 17, 18)) + 8 * (code == 18)
            + 4 * (code in (3, 5, 9, 11, 0x16, 0x17)))


def bth(opcode, qp, psn, rest=b"", payload=b"", marks=0, pkey=0xFFFF, ack=False):
    pad = -len(payload) % 4
    head = struct.pack(">BBHII", opcode, pad << 4, pkey, marks << 24 | qp, ack << 31 | psn & 0xFFFFFF)
    return head + rest + payload + bytes(pad)


def icrc(masked, transport):
    return struct.pack("<I", zlib.crc32(masked + transport[:4] + b"\xff" + transport[5:]))


def ipv4(protocol, payload, source=1, destination=2, tos=0, options=b"", ttl=64, checksum=None):
    head = lambda checksum: struct.pack(
        ">BBHHHBBHII", 0x45 + len(options) // 4, tos, 20 + len(options) + len(payload), 7, 0x4000, ttl, protocol,
        checksum, 0x0A000000 + source, 0x0A000000 + destination) + options
    return head(-int.from_bytes(head(0), "big") % 0xFFFF if checksum is None else checksum) + payload


def ipv6(protocol, payload, source=1, destination=2, tos=0, flow=0, ttl=64):
    return struct.pack(">IHBBQQQQ", 6 << 28 | tos << 20 | flow, len(payload), protocol, ttl,
                       0xFD00 << 48, source, 0xFD00 << 48, destination) + payload


def udp(port, payload, checksum=0):
    return struct.pack(">HHHH", 49152, port, 8 + len(payload), checksum) + payload


def roce(transport, version=4, tos=0, **ends):
    """Returns an EtherType and what follows it. Version 1 is RoCE v1."""
    body = transport + bytes(4)
    if version == 4:
        masked = ipv4(17, udp(4791, body, 0xFFFF), tos=255, ttl=255, checksum=0xFFFF, **ends)
        whole = ipv4(17, udp(4791, body), tos=tos, **ends)
    else:
        wrap = lambda checksum: (17, udp(4791, body, checksum)) if version == 6 else (0x1B, body)
        masked = ipv6(*wrap(0xFFFF), tos=255, flow=0xFFFFF, ttl=255, **ends)
        whole = ipv6(*wrap(0), tos=tos, **ends)
    crc = icrc(b"\xff" * 8 + masked[:-len(body)], transport)
    return {4: 0x0800, 6: 0x86DD, 1: 0x8915}[version], whole[:-4] + crc


def tagged(kind, payload, tags):
    for tag in reversed(tags):
        kind, payload = tag, struct.pack(">HH", 0x6064, kind) + payload
    return kind, payload


def ethernet(kind, payload):
    return (bytes.fromhex("020000000002020000000001") + struct.pack(">H", kind) + payload).ljust(60, b"\0")


def infiniband(transport, source=1, destination=2, level=0, routed=False, tos=0):
    body = transport + bytes(4)
    grh = ipv6(0x1B, body, tos=tos)[:40] if routed else b""
    lrh = struct.pack(">BBHHH", 0x10, level << 4 | 2 + routed, destination,
                      (8 + len(grh) + len(body)) // 4, source)
    masked = b"\xff" * 8 + ipv6(0x1B, body, tos=255, flow=0xFFFFF, ttl=255)[:40] if routed else b"\xf0" + lrh[1:]
    return lrh + grh + transport + icrc(masked, transport) + b"vc"


def erf(packet, seconds=1800000000, extensions=0):
    more = b"".join(bytes([0x80 * (i + 1 < extensions) + 3]) + bytes(7) for i in range(extensions))
    return (struct.pack("<Q", int(seconds * 2**32))
            + struct.pack(">BBHHH", 21 + 0x80 * bool(extensions), 4, 16 + len(more) + len(packet), 0, len(packet))
            + more + packet)


def mirrored(frame, how):
    if how == "vxlan":
        return ipv4(17, udp(4789, struct.pack(">II", 8 << 24, 42 << 8) + frame), 91, 92)
    head = {"erspan1": struct.pack(">HH", 0, 0x88BE),
            "erspan2": struct.pack(">HHIHHI", 0x1000, 0x88BE, 1, 0x1000, 2, 7),
            "erspan3": struct.pack(">HHIHHIHH", 0x1000, 0x22EB, 1, 0x2000, 3, 0, 0, 0),
            "erspan3+": struct.pack(">HHIHHIHHQ", 0x1000, 0x22EB, 1, 0x2000, 3, 0, 0, 1, 0)}[how]
    return ipv4(47, head + frame, 91, 92)


def write(path, link, packets, snaplen=65535):
    """Each packet is its bytes, or a time in microseconds and its bytes."""
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, snaplen, link))
        for i, packet in enumerate(packets):
            time, packet = packet if isinstance(packet, tuple) else (i * 10, packet)
            file.write(struct.pack("<IIII", 1800000000 + time // 10**6, time % 10**6,
                                   min(len(packet), snaplen), len(packet)) + packet[:snaplen])


def transports(dice):
    for opcode in OPCODES * 4:
        rest = dice.randbytes(extension_size(opcode))
        if opcode & 0x1F in (13, 15, 16, 17, 18):
            # tshark 4.0 decodes nothing after an XRC packet's BTH, so those refuse nothing here.
            rest = bytes([0 if opcode >= 0xA0 else dice.choice([0x1F, 5, 0x20, 0x34, 0x60, 0x61, 0x62, 0x63])]) + rest[1:]
        payload = b"\xee" * dice.randrange(40) if opcode & 0x1F in HAS_PAYLOAD else b""
        yield bth(opcode, dice.choice([0x11, 0x21, 0xABCDEF]), dice.choice([1000, 1003, 0xFFFFFF]), rest,
                  payload, dice.choice([0, 0, 0, 0x80, 0x40]), dice.choice([0xFFFF, 0x8001]), dice.random() < 0.5)
    yield bth(0x81, 0x11, 0, bytes(16), marks=0x40)
    for attribute in range(0x10, 0x17):
        mad = struct.pack(">BBBBHHQHHI", 1, 7, 2, 3, 0, 0, 99, attribute, 0, 0) + dice.randbytes(232)
        yield bth(0x64, 1, 5, struct.pack(">II", 0x80010000, 1), mad)


def main(directory):
    dice = random.Random(4791)
    typed = []
    for transport in transports(dice):
        version = dice.choice([4, 4, 6, 1])
        ends = {"options": b"\1\1\1\0"} if version == 4 and dice.random() < 0.3 else {}
        typed.append(tagged(*roce(transport, version, dice.choice([0, 0x6A, 0x6B]), **ends),
                            dice.choice([[], [], [0x8100], [0x88A8, 0x8100], [0x9100, 0x8100, 0x8100]])))
    typed += [(0x0806, bytes.fromhex("0001080006040001" "0200000000010a000001" "0000000000000a000002")),
              (0x0800, ipv4(17, udp(53, b"x"))), (0x86DD, ipv6(17, udp(4790, bytes(40)))),
              (0x8808, struct.pack(">10H", 0x101, 0x28, 0, 0, 0, 65535, 0, 7, 0, 0))]
    frames = [ethernet(*packet) for packet in typed]
    write(f"{directory}/ethernet.pcap", ETHERNET, frames)
    write(f"{directory}/sll.pcap", SLL, [struct.pack(">HHH8xH", 0, 1, 6, kind) + rest for kind, rest in typed])
    write(f"{directory}/sll2.pcap", SLL2, [struct.pack(">HHIHBB8x", kind, 0, 2, 1, 0, 6) + rest for kind, rest in typed])
    write(f"{directory}/mirrored.pcap", ETHERNET,
          [ethernet(0x0800, mirrored(frame, dice.choice(["erspan1", "erspan2", "erspan3", "erspan3+", "vxlan"])))
           for frame in frames[:-4]])
    native = [infiniband(transport, dice.choice([1, 4]), dice.choice([2, 4]), dice.choice([0, 3]),
                         dice.random() < 0.3, dice.choice([0, 3])) for transport in transports(dice)]
    for version, opcode, rest in [(4, 0x64, bytes(8)), (6, 0x04, b""), (4, 0x24, b"")]:
        ping = ipv4(1, b"\x08" + bytes(62)) if version == 4 else ipv6(58, b"\x81" + bytes(63))
        native.append(infiniband(bth(opcode, 0x48, 9, rest, (b"\x08\0" if version == 4 else b"\x86\xdd") + b"\0\0" + ping)))
    write(f"{directory}/erf.pcap", ERF, [erf(packet, extensions=dice.choice([0, 0, 1, 2])) for packet in native])
    write(f"{directory}/xrc", ETHERNET,
          [ethernet(*roce(bth(0xAB, 7, 8, struct.pack(">IQIII", 0x55, 0x7F00, 0x2C4, 5, 9), b"hello"))),
           ethernet(*roce(bth(0xB1, 7, 8, bytes([0x61, 0, 0, 3]))))])
    write(f"{directory}/native.erf", ERF, [erf(packet) for packet in native])
    write(f"{directory}/native.bare", INFINIBAND, native)


if __name__ == "__main__":
    main(sys.argv[1])
