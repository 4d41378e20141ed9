/* The JSON inside the HTML page. client/page/data/profile.js reads it, and gives its form. */
#pragma once

#include "client/views/input.h"
#include "client/views/sink.h"
#include "proto/query/calltree.h"

struct page_content {
    const struct input *input;
    const struct input *before;    /* null unless the page compares two */
    double scale;                  /* of the weights before; 0 stands for 1 */
    const struct buffer *warnings; /* terminated messages, which come before the notes */
    struct table notes;            /* the keys are their texts */
    const char *source_folder;     /* null unless its lines are to be in the page */
};

/* The nodes can be most of the text, so they are spelled out only as they are written. */
struct page_data {
    struct buffer json; /* without them */
    size_t nodes_offset;
    struct call_node *nodes;
    size_t n_nodes;
};

/* DATA starts zeroed. The inputs have been read to their end, with all their frames and their
 * timelines. */
void page_data_build(struct page_data *data, const struct page_content *content);
/* In a form that is safe inside a script element. */
void page_data_write(const struct page_data *data, struct sink *sink);
void page_data_done(struct page_data *data);
