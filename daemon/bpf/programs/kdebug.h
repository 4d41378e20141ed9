/* The sources of kdebug events. */
#pragma once

#include "daemon/bpf/programs/event/heirs.h"
#include "daemon/bpf/programs/event/interrupt.h"
#include "daemon/bpf/programs/event/probe.h"
#include "daemon/bpf/programs/event/program.h"
#include "daemon/bpf/programs/event/syscall.h"
#include "daemon/bpf/programs/event/thread.h"
#include "daemon/bpf/programs/event/timer.h"
