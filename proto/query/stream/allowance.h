/* What reading a recording may cost. A few compressed bytes can stand for gigabytes, so each cost
 * has an account that starts with a fixed amount and earns more with each byte of the file. Once
 * one is overdrawn the allowance stays spent: loops end early, and the view must refuse its result.
 *
 * A null allowance has no limits, which suits a stream that comes from a running session. */
#pragma once

#include "proto/base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Spelling out a frame counts as this many bytes of output, beside its text. */
#define ALLOWANCE_FRAME_COST 32
/* About how much memory an entry of a table takes, beside its key and value. */
#define ALLOWANCE_ENTRY_COST 96

/* What is cut off a long name is quick to read, so this many of its bytes count as one of text. */
#define ALLOWANCE_CUT_DIVISOR 4

enum account {
    ACCOUNT_TEXT,    /* bytes after decompression */
    ACCOUNT_LINES,   /* records and definitions */
    ACCOUNT_MEMORY,  /* bytes that are kept, by estimate, beside a table entry for each line */
    ACCOUNT_OUTPUT,  /* bytes that are written as it goes, and steps that take as long as one */
    ACCOUNT_SAMPLES, /* bytes that spell out every sample, once all have been read */
    ACCOUNT_STACKS,  /* the same for every distinct stack */
    ACCOUNT_COUNT,
};

struct allowance {
    double left[ACCOUNT_COUNT];
    struct error failure;
};

void allowance_init(struct allowance *allowance);
/* SIZE is in bytes of the file, here and below. */
void allowance_earn(struct allowance *allowance, enum account account, double size);
/* For a line that has been read, in every account but that of the text. */
void allowance_earn_line(struct allowance *allowance, double size, bool is_definition);
/* Real deep recursion compresses well, so a `stack` line of LENGTH earns more, but only as much as
 * the frames that it lists can cost. */
void allowance_earn_stack(struct allowance *allowance, double size, size_t length);
/* For a view that writes N_ITEMS after it has read them all: earns one's share of output again. */
void allowance_earn_again(struct allowance *allowance, size_t n_items);

/* SIZE bytes of text that have been paid for turned out to be cut off a name. */
void allowance_refund_cut(struct allowance *allowance, size_t size);

/* These four return false if the allowance is spent. */
bool allowance_spend(struct allowance *allowance, enum account account, double amount);
/* Whether output of SIZE, which is still being put together, could be paid for. */
bool allowance_covers(struct allowance *allowance, size_t size);
/* The same before each frame of a stack, which it also pays for. */
bool allowance_covers_frame(struct allowance *allowance, size_t size);
/* Pays for keeping TEXT, with room for the escaped copies that a view makes. It may be null. */
bool allowance_keep_text(struct allowance *allowance, const char *text);

double allowance_left(const struct allowance *allowance, enum account account);
/* Spends it for a limit that is no account. */
void allowance_refuse(struct allowance *allowance, const char *what);
/* Fails if it is spent. */
int allowance_check(const struct allowance *allowance, struct error *error);

static inline bool allowance_is_spent(const struct allowance *allowance)
{
    return allowance && allowance->failure.kind != ERROR_NONE;
}
