/* The kernel side: one object, of which a session loads only the programs that it needs. */
#include "daemon/bpf/programs/kdebug.h"
#include "daemon/bpf/programs/sampling.h"
#include "daemon/bpf/programs/stall/stall.h"
#include "daemon/bpf/programs/timer.h"

char program_license[] SEC("license") = "Dual MIT/GPL";
