/* The JSON inside the HTML page. client/page/profile.js reads it, and gives its form. */
#pragma once

#include "client/views/input.h"

struct page_content {
    const struct input *input;
    const struct input *before;    /* null unless the page compares two */
    double scale;                  /* of the weights before; 0 stands for 1 */
    const struct buffer *warnings; /* terminated messages, which come before the notes */
    struct table notes;            /* the keys are their texts */
    const char *source_folder;     /* null unless its lines are to be in the page */
};

/* The inputs have been read to their end, with all their frames and their timelines. */
void page_data_put(const struct page_content *content, struct buffer *out);
