/* What the machine code itself says about a frame. Addresses are the module's own. */
#pragma once

#include "daemon/code/elf/tables.h"
#include "daemon/code/unwind/rule.h"
#include "daemon/ipc/raw.h"

/* Whether a call instruction ends at ADDRESS, as one does at every true return address. */
bool code_follows_call(struct unwind_tables *tables, uint64_t address);
/* The target of that call if it is a direct one, else 0. */
uint64_t code_called_before(struct unwind_tables *tables, uint64_t address);
/* If the code at ADDRESS returns from a signal handler, how far above the stack pointer the
 * interrupted code's registers are; else 0. */
int code_find_signal_context(struct unwind_tables *tables, uint64_t address);
/* Whether ADDRESS is in the code that a process starts with. */
bool code_is_entry(struct unwind_tables *tables, uint64_t address);

/* Whether a call can have led to generated code and left no other return address. */
enum handover {
    HANDOVER_NONE,     /* it is no call, or its function only returns */
    HANDOVER_UNKNOWN,  /* it goes to another file, or its function is too long to tell */
    HANDOVER_POSSIBLE, /* its target is chosen as it runs, or jumps to one that is */
};
/* For the call that ends at ADDRESS. */
enum handover code_find_handover(struct unwind_tables *tables, uint64_t address);

/* As trace_to_exit() and trace_from_entry(). */
bool code_find_exit(struct unwind_tables *tables, uint64_t ip, bool after_call, struct rule *rule);
bool code_find_way_in(struct unwind_tables *tables, uint64_t entry, uint64_t ip, struct rule *rule);
/* Finds a rule if the generated code that CAPTURE interrupted is making or dropping its frame. */
bool code_find_exit_in_capture(const struct raw_capture *capture, struct rule *rule);
