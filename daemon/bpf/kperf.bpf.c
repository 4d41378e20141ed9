/* The kernel side: one object, of which a session loads only the programs that it needs. */
#include "daemon/bpf/kdebug.h"
#include "daemon/bpf/sampling.h"
#include "daemon/bpf/timer.h"
#include "daemon/bpf/waiting.h"

char program_license[] SEC("license") = "Dual MIT/GPL";
