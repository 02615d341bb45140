// SPDX-License-Identifier: BSD-3-Clause
/* Every index and counter wraps, under a reader that stalls at random. */
#include "source/hardware.h"
#include "source/open.h"
#include "support.h"
#include "verbs/ring/mlx5.h"

/* The adapter's indexes have 16 and 24 bits, so it cannot tell that the ring's were moved by this.
 */
#define JUST_BEFORE_2_32 0xff000000U

struct run {
	struct capture capture;
	struct sources sources;
	struct ring *ring;
	uint64_t offered;
	uint64_t time;
};

/* An odd size leaves the slots out of step with the indexes. */
static void open_near_the_wraps(struct run *run, int row)
{
	struct sniffer_message message = { 0 };

	char text[128];

	snprintf(text, sizeof(text), "%s,passive,drops=0xffffff00,cycles=-300000000",
		 setup_at(row)->spec);
	run->capture.device = emu_add(text);
	snprintf(text, sizeof(text), "%s,buffer=2500K", setup_at(row)->name);
	ck_assert_msg(!sources_open(&run->sources, text,
				    &(struct sniffer_config){ .snaplen = 65535 }, &message),
		      "%s", message.text);
	run->ring = ((struct hardware *)run->sources.all[0])->ring;
	run->capture.psn_offset = run->sources.all[0]->port.infiniband ? ERF_PSN : 0;
	run->ring->posted += run->ring->ops == &striding_ring ? 0xffff0000 : JUST_BEFORE_2_32;
	run->ring->consumed = run->ring->posted - run->ring->slots;
	if (run->ring->ops != &verbs_ring)
		mlx5_of(run->ring)->index += JUST_BEFORE_2_32;
}

static void read_batches(struct run *run, uint32_t count)
{
	struct sniffer_packet packets[SNIFFER_BATCH];
	struct sniffer_message message;

	while (count--) {
		struct sniffer_batch batch = { packets, packets, NULL };

		quick_assert(!source_borrow(run->sources.all[0], &batch, &message), "%s",
			     message.text);
		for (const struct sniffer_packet *packet = packets; packet < batch.end; packet++) {
			check_packet((u_char *)&run->capture,
				     &(struct pcap_pkthdr){ .caplen = packet->caplen,
							    .len = packet->len },
				     packet->data);
			quick_assert(packet->time + NS_PER_MS > run->time, "time went back");
			run->time = packet->time;
		}
	}
}

static void offer(struct run *run, uint32_t length)
{
	const uint32_t burst = 1 + random_below(random_below(500) ? 200 : 12000);

	emu_generate(run->capture.device, burst, length, false);
	run->offered += burst;
	read_batches(run, random_below(length < 4000 ? 10 : 30));
	quick_assert(run->time < now_ns(CLOCK_REALTIME) + NS_PER_MS, "time ran ahead");
}

TEST_RUNS(each_packet_arrives_once_in_order_or_is_counted, ALL_SETUPS)
{
	static struct run run;
	struct sniffer_stats stats = { 0 };

	open_near_the_wraps(&run, row);
	while (run.capture.count < (1U << 24) + 100000)
		offer(&run, 60 + random_below(random_below(50) ? 40 : 3000));
	/* A striding ring's requests each take many packets. */
	while (run.ring->consumed > INT32_MAX)
		offer(&run, 9000);
	read_batches(&run, 1000);
	source_stats(run.sources.all[0], &stats);
	ck_assert_uint_gt(run.capture.skipped, 0x100);
	ck_assert_uint_eq(run.capture.count + emu_census(run.capture.device).dropped, run.offered);
	ck_assert_uint_eq(stats.dropped, strstr(setup_at(row)->spec, "mlx5")
						 ? run.offered - run.capture.count
						 : 1);
	ck_assert_uint_gt(run.time, now_ns(CLOCK_REALTIME) - 60 * NS_PER_S);
	source_close(run.sources.all[0], false, &(struct sniffer_message){ 0 });
}
