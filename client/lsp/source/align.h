/* Where the lines of a text are after it has been edited. */
#pragma once

#include "client/lsp/source/lines.h"

/* Past this many added and removed lines, those between the first and the last edit are lost. */
#define ALIGN_EDITS_MAX 2048
#define ALIGN_LOST UINT32_MAX

struct alignment {
    uint32_t *new_of_old; /* by index; or ALIGN_LOST */
    size_t count;
    bool differs;
};

/* Only what is ASCII and no space is compared, so a file's encoding, line endings and indentation
 * make no difference. The caller frees `new_of_old`. */
struct alignment align_lines(const struct lines *old, const struct lines *new);
