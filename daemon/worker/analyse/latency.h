/* Counts latencies straight from the raw events. A busy target makes a million of those a second,
 * far more than could be named, encoded and sent. */
#pragma once

#include "proto/query/latency/figures.h"

/* The figures up to the latest watermark. Any thread may call it. */
void latency_copy_latest(struct latency_figures *copy);
