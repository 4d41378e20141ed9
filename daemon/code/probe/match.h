/* Finds the code of a function by any name that a view shows for it, or by its symbol. */
#pragma once

#include "daemon/code/name/file_names.h"
#include "proto/base/nearest.h"

enum match_kind {
    MATCH_WHOLE,
    MATCH_UNTYPED,  /* its symbol does not say that it is code */
    MATCH_CLONE,    /* a copy that the compiler gave other parameters */
    MATCH_PART,     /* what is left when the function's beginning has been inlined */
    MATCH_RESOLVER, /* of an IFUNC */
    MATCH_INLINED,
    MATCH_KIND_COUNT,
};

struct match {
    uint64_t address;
    enum match_kind kind;
    const char *symbol; /* null if it has none */
};

/* It starts zeroed, but for the first two members. */
struct matches {
    struct file_names *file;
    const char *wanted;
    struct table found;  /* struct match */
    struct table labels; /* in full, of the different functions that they are */
    size_t counts[MATCH_KIND_COUNT];
    bool is_folded;        /* other functions share the code of one */
    bool may_lack_inlined; /* the debug information was too large to search */
    char *word;
};

void matches_find(struct matches *matches);
void matches_done(struct matches *matches);
/* Offers the name of every function in the file. */
void matches_offer(struct matches *matches, struct nearest *nearest);
