# SPDX-License-Identifier: BSD-3-Clause
"""flows.py FLOWS PACKETS: a capture of 4 KiB WRITEs and their ACKs, cut to 128 bytes.

Flows among 64 hosts take turns at random, a message at a time. One message in 500 is sent again.
"""
import os
import random
import struct
import sys

sys.path.insert(0, os.path.dirname(__file__) + "/../tools")
import packets as p

flows, left = map(int, sys.argv[1:])
dice, out, time = random.Random(1), sys.stdout.buffer, 0
psns = [dice.getrandbits(24) for _ in range(flows)]
shapes = [(6, struct.pack(">QII", 0, 1, 4096), 1024), (7, b"", 1024), (7, b"", 1024), (8, b"", 1024),
          (17, b"\x1f\0\0\0", 0), (17, b"\x60\0\0\0", 0)]
frames = [p.ethernet(*p.roce(p.bth(code, 0, 0, rest, bytes(size)))) for code, rest, size in shapes]
out.write(struct.pack("<IHHIIII", 0xA1B23C4D, 2, 4, 0, 0, 128, p.ETHERNET))
while left:
    flow = dice.randrange(flows)
    turn = [(0, 0), (1, 1), (2, 2), (3, 3)] + [(5, 2), (2, 2), (3, 3)] * (dice.random() < 0.002) + [(4, 3)]
    for shape, offset in turn[:left]:
        frame, back = bytearray(frames[shape][:128]), shape > 3
        frame[29 + 4 * back], frame[33 - 4 * back] = 1 + flow % 32, 101 + flow // 32 % 32
        struct.pack_into(">II", frame, 46, 16 + flow, (psns[flow] + offset) & 0xFFFFFF)
        frame[24:26] = bytes(2)
        frame[24:26] = struct.pack(">H", -sum(struct.unpack(">10H", frame[14:34])) % 0xFFFF)
        if back:
            masked = b"\xff" * 8 + p.ipv4(17, p.udp(4791, bytes(20), 0xFFFF), frame[29], frame[33], 255, b"", 255, 0xFFFF)
            frame[58:] = p.icrc(masked[:36], bytes(frame[42:58]))
        time += 100
        out.write(struct.pack("<IIII", 1800000000 + time // 10**9, time % 10**9, len(frame), len(frames[shape])) + frame)
    left -= len(turn[:left])
    psns[flow] += 4
