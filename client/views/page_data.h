/* The JSON inside the HTML page, which client/page/model.js reads. */
#pragma once

#include "client/views/input.h"

struct page_content {
    const struct input *input;
    const struct input *before; /* null unless the page compares two */
    struct table notes;         /* the keys are their texts */
};

void page_data_put(const struct page_content *content, struct buffer *out);
