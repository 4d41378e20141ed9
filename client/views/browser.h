/* The screen of `top`: a table of a changing profile, in which a row can be opened. */
#pragma once

#include "proto/query/rows.h"

#define BROWSER_LEVELS_MAX 64

/* It holds names rather than pointers, so it stays valid when the profile is replaced. */
struct browser_level {
    enum rows_by by;
    char *title; /* these strings may be null */
    char *process;
    char *thread;
    char *queue;
    char *callee;
    char *callee_module;
    size_t selected;
};

struct browser {
    struct browser_level levels[BROWSER_LEVELS_MAX];
    bool credits_program;
    size_t depth; /* the index of the level on screen */
};

void browser_draw(struct browser *browser, const struct profile *profile, const char *status);
void browser_press(struct browser *browser, const struct profile *profile, int key);
/* The same table as plain text, for a pipe. */
void browser_print(const struct browser *browser, const struct profile *profile, size_t limit);
void browser_done(struct browser *browser);
