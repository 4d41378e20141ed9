/* What a few bytes of code say without a decoder, and where the machine keeps its registers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a call ends at END. ARCH_CALL_SIZE_MAX bytes before it, and one after, can be read. */
bool arch_follows_call(const uint8_t *end);
/* The target of the ARCH_DIRECT_CALL_SIZE bytes at CALL, which is ADDRESS; 0 if they are no call.
 */
uint64_t arch_direct_call_target(const uint8_t *call, uint64_t address);
/* Whether these bytes begin by saving the frame pointer and setting it. */
bool arch_sets_frame_pointer(const uint8_t *bytes, size_t size);
/* If these ARCH_RESTORER_SIZE_MAX bytes return from a signal handler, how far above the stack
 * pointer the interrupted code's registers are; else 0. */
int arch_find_signal_context(const uint8_t *bytes, bool is_32bit);
/* Which word of those holds REG. */
size_t arch_signal_context_word(int reg, bool is_32bit);

/* Our number for a register that unwind tables call NUMBER, or REGISTER_COUNT. */
int arch_register_from_dwarf(uint64_t number, bool is_32bit);
/* The reverse; negative if there is no such register. */
int arch_register_to_dwarf(int reg, bool is_32bit);
