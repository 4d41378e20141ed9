/* The kernel side: one object, of which a session loads only the programs that it needs. */
#include "daemon/bpf/timer.h"

#if __has_include("daemon/bpf/sampling.h")
#include "daemon/bpf/sampling.h"
#endif
#if __has_include("daemon/bpf/kdebug.h")
#include "daemon/bpf/kdebug.h"
#endif
#if __has_include("daemon/bpf/waiting.h")
#include "daemon/bpf/waiting.h"
#endif

char program_license[] SEC("license") = "Dual MIT/GPL";
