/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPA frames in a stream, and the RDMAP messages in those. */
#ifndef IWARP_MESSAGES_H
#define IWARP_MESSAGES_H

#include "analysis/iwarp/half.h"

/* Each frame that begins in a segment counts once, however often it is sent. */
void take_frames(struct streams *streams, struct stream_half *half,
		 const struct tcp_sighting *segment, int64_t start);

/* After TCP has acknowledged more. A bare ACK has no data. */
void complete_messages(struct stream_half *half, int64_t time, bool bare);

/*
 * A response is complete once all bytes up to its end have passed, which the last of them did at
 * `time`. That is INT64_MIN if only an ACK shows it.
 */
void complete_responses(struct stream_half *half, int64_t time);

/* The time of the newest READ, if the other end has sent no byte since; or else INT64_MAX. */
int64_t read_unanswered_since(const struct stream_half *half);

#endif
