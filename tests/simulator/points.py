# SPDX-License-Identifier: BSD-3-Clause
"""Capture points, and the ways in which a capture differs from what passed."""
from dataclasses import dataclass

from model import SECOND, Host, Role
from wire import write_pcap

EPOCH = 1800000000 * SECOND
WHOLE_PACKETS, ALL_HEADERS = 65535, 128  # snap lengths


@dataclass
class Point:
    name: str
    place: Host  # or MIDDLE
    clock_offset: int
    snap_length: int = ALL_HEADERS
    misses: float = 0  # the share of packets
    burst: int = 1  # packets missed together
    sampling: int = 1  # it keeps one packet in so many
    only_from: Host = None
    part: tuple = (0, 1)  # of the packets, from which share to which
    misses_own_retransmissions: bool = False  # as an InfiniBand sniffer does
    doubling_delay: int = 0
    doubles_only_from: Host = None
    jitter: int = 0  # of the time stamps
    sorted_by_stamp: bool = True

    def keep(self, sightings, dice):
        """Returns those of the sightings that reach the capture."""
        begin, end = (int(share * len(sightings)) for share in self.part)
        kept, still_to_miss = [], 0
        for sighting in sightings[begin:end:self.sampling]:
            packet = sighting.packet
            if self.misses and not still_to_miss and dice.random() < self.misses / self.burst:
                still_to_miss = self.burst
            if still_to_miss:
                still_to_miss -= 1
            elif not (self.only_from and not is_from(packet, self.only_from)
                      or self.misses_own_retransmissions and packet.cause and is_from(packet, self.place)):
                kept.append(sighting)
        return kept

    def write(self, path, link, kept, dice):
        """Writes the capture, and returns its number of frames."""
        frames = list(kept)
        if self.doubling_delay:
            frames += [sighting._replace(time=sighting.time + self.doubling_delay) for sighting in kept
                       if not self.doubles_only_from or is_from(sighting.packet, self.doubles_only_from)]
        if self.jitter:
            frames = [sighting._replace(time=sighting.time + dice.randrange(self.jitter)) for sighting in frames]
        if self.sorted_by_stamp:
            frames.sort(key=lambda sighting: sighting.time)
        write_pcap(path, link, frames, EPOCH + self.clock_offset, self.snap_length)
        return len(frames)

    @property
    def blurs(self):
        """Whether it loses headers or order, even of the packets that it keeps."""
        return self.snap_length < ALL_HEADERS or self.jitter > 0

    @property
    def is_thin(self):
        """Whether it is one-sided, sampled or mostly missed."""
        return bool(self.only_from) or self.sampling > 1 or self.misses > 0.5


def is_from(packet, host):
    return packet.role is not Role.PAUSE and packet.source.host is host
