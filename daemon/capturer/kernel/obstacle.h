/* Finds out what keeps this kernel from taking a BPF program. */
#pragma once

#include "proto/base/error.h"

#include <bpf/libbpf.h>
#include <stdbool.h>

/* Call it before each load: libbpf's log is where the verifier's reason is. */
void obstacle_listen(void);
/* RESULT is the negative errno of that load. */
int obstacle_explain(int result, struct error *error);

bool obstacle_lacks_helper(enum bpf_func_id helper);
