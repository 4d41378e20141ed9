/* The kernel side: one object, of which a session loads only the programs that it needs. */
#include "daemon/bpf/programs/counters.h"
#include "daemon/bpf/programs/event/heirs.h"
#include "daemon/bpf/programs/event/interrupt.h"
#include "daemon/bpf/programs/event/probe.h"
#include "daemon/bpf/programs/event/program.h"
#include "daemon/bpf/programs/event/syscall.h"
#include "daemon/bpf/programs/event/thread.h"
#include "daemon/bpf/programs/event/timer.h"
#include "daemon/bpf/programs/lazy.h"
#include "daemon/bpf/programs/pend.h"
#include "daemon/bpf/programs/pet.h"
#include "daemon/bpf/programs/stall/stall.h"
#include "daemon/bpf/programs/target.h"
#include "daemon/bpf/programs/timer.h"

char program_license[] SEC("license") = "Dual MIT/GPL";
