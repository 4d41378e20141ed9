/* Tells apart different functions that have one name. Each is shown by the shortest of `work`,
 * `work(int)`, `work(int) (a.cc)` and `work(int) (src/a.cc)` that no other has, so its label may
 * grow when a later frame is added. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/table.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/stack.h"

/* Two recordings that are compared share their labels. A name is then ambiguous if it is so within
 * either, but not merely because a function's parameters or folder have changed between them. */
#define NAMESAKES_SIDES 2

/* It starts zeroed. */
struct namesakes {
    bool spans_modules; /* for a view that does not show modules, and so must not rely on them */
    /* For a comparison. An edit moves a script's lambdas onto each other's lines, so a language's
     * namesakes in one file are then one function. */
    bool spans_edits;
    struct table functions;
    struct table labels;
    struct buffer text;
};

/* Sets the label of FRAME, which has its module. The label lasts as long as NAMESAKES. ALLOWANCE
 * may be null. */
void namesakes_add(struct namesakes *namesakes, int side, struct stream_frame *frame,
                   struct allowance *allowance);
void namesakes_done(struct namesakes *namesakes);
