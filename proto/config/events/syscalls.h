/* The names of this machine's syscalls, and of the 32-bit ones that it also runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* No higher number has a name. */
#define SYSCALL_NAMED_MAX 511

/* Null if NUMBER has none. */
const char *syscall_name(uint32_t number, bool is_32bit);
/* -1 if there is no such syscall. */
int syscall_number(const char *name, bool is_32bit);
/* A bit for each of the first four arguments that is a path. */
unsigned syscall_path_arguments(const char *name);
