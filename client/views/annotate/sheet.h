/* The lines of one source file, or the instructions of one module, with a function's weights. */
#pragma once

#include "client/views/columns.h"

struct sheet_line {
    uint64_t number;                  /* or address */
    char *text;                       /* printable; null if it is not known */
    const struct stream_frame *frame; /* null unless it has samples */
    uint64_t self;
    uint64_t total;
};

/* It starts zeroed, but for the first two members. */
struct sheet {
    bool is_assembly;
    const char *path; /* as the recording has it; null if it has none */
    char *warning;    /* null if the text can be trusted */
    bool has_changed;
    struct sheet_line *lines; /* in order */
    size_t count, capacity;
};

/* What the sheets of one function have in common. */
struct annotation {
    const struct row *function;
    uint64_t recorded_at; /* in nanoseconds since 1970; 0 if unknown */
    const char *folder;   /* where else to look for sources; may be null */
    uint64_t context;     /* lines that are shown around those with samples */
};

/* Takes over TEXT. */
struct sheet_line *sheet_add(struct sheet *sheet, uint64_t number, char *text);
void sheet_line_add(struct sheet_line *line, const struct row *spot);
void sheet_done(struct sheet *sheet);

void sheet_print(const struct table_style *style, const struct annotation *annotation,
                 const struct sheet *sheet);
/* Writes it as an element of an array. */
void sheet_put(struct buffer *out, const struct annotation *annotation, const struct sheet *sheet);

/* Each of these fills SHEET from COUNT SPOTS of its file, which are in order. */
void source_fill(struct sheet *sheet, const struct annotation *annotation, const struct row *spots,
                 size_t count);
void assembly_fill(struct sheet *sheet, const struct annotation *annotation,
                   const struct row *spots, size_t count);
