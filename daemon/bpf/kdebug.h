/* The sources of kdebug events. */
#pragma once

#include "daemon/bpf/event/heirs.h"
#include "daemon/bpf/event/interrupt.h"
#include "daemon/bpf/event/probe.h"
#include "daemon/bpf/event/program.h"
#include "daemon/bpf/event/syscall.h"
#include "daemon/bpf/event/thread.h"
#include "daemon/bpf/event/timer.h"
