/* What `kperfctl latency` was asked for: its options, checked. */
#pragma once

#include "client/cli/command.h"
#include "proto/config/latency.h"
#include "proto/query/latency/codes.h"

extern const struct option_spec latency_options[];

/* Refuses options that contradict each other, or that would make one file overwrite another. */
int latency_request_check(const struct arguments *arguments, struct error *error);
/* Changes the members of CONFIG that the options name. */
int latency_request_apply(const struct arguments *arguments, struct latency_config *config,
                          struct error *error);
int latency_request_read_codes(const struct arguments *arguments, struct codes *codes,
                               struct error *error);
/* Whether --log, --csv or --save names standard output. */
bool latency_request_takes_stdout(const struct arguments *arguments);
