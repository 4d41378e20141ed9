/* Whether this process has the privileges that BPF needs. */
#pragma once

#include "proto/base/error.h"

/* If it has not, ERROR says why and what would mend it. */
int privilege_check_bpf(struct error *error);
