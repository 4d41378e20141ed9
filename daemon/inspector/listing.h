/* The work of `kperfctl annotate --asm`. It prints a line with the file's build id, which may be
 * empty, and then a line "ADDRESS LENGTH TEXT" for each instruction of the functions that hold the
 * addresses. Addresses are the file's own, in hex after 0x. */
#pragma once

#include "proto/base/error.h"

/* Of code, in all. */
#define LISTING_BYTES_MAX (4 * MIB)

/* ADDRESSES are in rising order, and end in a null. The process enters the sandbox. */
int listing_print(const char *path, char *const *addresses, struct error *error);
