/* What a function is called, from all that its symbol and its debug information say. Frames are
 * named by it, and probes find their functions by it. */
#pragma once

#include "daemon/code/name/file_names.h"

/* The members of a stream's frame. It starts zeroed. */
struct title {
    struct buffer name;
    struct buffer suffix;
    struct buffer defined_in;
};

/* FILE is null for code that is in none. DECLARED may be all null. */
void title_init(struct title *title, const struct module *module, struct file_names *file,
                const struct function_name *function, const struct declared *declared);
void title_done(struct title *title);
/* Whether LABEL is one that a view could show for it, such as "work" or "work(int) (a.cc)". */
bool title_has_label(struct title *title, const char *label);
/* Appends the label that has its suffix and its file's name. */
void title_append_label(struct title *title, struct buffer *out);
