/* A codes file gives names to debug ids: a hex id and a name on each line. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/table.h"

#include <stdint.h>

#define CODES_FILE_MAX (16 * MIB)
#define CODES_NAME_MAX 128

/* A zeroed one is empty. */
struct codes {
    struct table names;
};

/* Adds the LENGTH bytes of a file. An error names the line and the cause. */
int codes_parse(struct codes *codes, const char *text, size_t length, struct error *error);
/* Null if the file did not name it. The function bits of DEBUGID are ignored. */
const char *codes_find(const struct codes *codes, uint32_t debugid);
void codes_done(struct codes *codes);
