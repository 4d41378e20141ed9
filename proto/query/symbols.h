/* Merges frames that have the same name into symbols, numbered from 0. So add frames only after the
 * last `rename`. Made-up frames in brackets say why a stack was cut or is missing. */
#pragma once

#include "proto/query/profile.h"

/* What two frames must have in common to be one symbol. */
enum grain {
    GRAIN_MODULE,
    GRAIN_FUNCTION,
    GRAIN_LINE,
    GRAIN_ADDRESS,
};

enum symbol_kind {
    SYMBOL_USER,
    SYMBOL_KERNEL,
    SYMBOL_MADE_UP,
};

struct frame_symbol {
    const struct stream_frame *frame; /* the first of those that it stands for */
    enum symbol_kind kind;
};

/* A table of homes has, for a file as it was recorded, the name of the file that it stands for. */
static inline const char *homes_find(const struct table *homes, const char *file)
{
    const char *const *home = file ? table_find(homes, file, strlen(file)) : NULL;
    return home ? *home : NULL;
}

/* The same for FRAME's line. A script's top level is at its line 1 only for want of another. */
static inline const char *homes_find_line(const struct table *homes,
                                          const struct stream_frame *frame)
{
    bool is_script = frame->language == LANGUAGE_JS && frame->line == 1 &&
                     strcmp(frame->function, "(anonymous)") == 0;
    return is_script ? NULL : homes_find(homes, frame->file);
}

static inline void homes_add(struct table *homes, const char *file, const char *home)
{
    *(const char **)table_insert(homes, file, strlen(file), sizeof(home), NULL) = home;
}

/* Set the first four members, and leave the rest zeroed. */
struct frame_symbols {
    enum grain grain;
    bool across_modules;         /* a function is one symbol in all modules, as in two builds */
    struct allowance *allowance; /* may be null */
    /* With these, a symbol is a line of a home, whichever functions are on it. The frames that have
     * no home are one symbol. */
    const struct table *homes;

    struct frame_symbol *items;
    size_t count, capacity;

    /* Private. */
    uint32_t *by_index; /* the symbol of each frame of the list */
    size_t n_indexed, index_capacity;
    struct table by_name;
    struct buffer name;
};

uint32_t frame_symbols_add(struct frame_symbols *symbols, const struct stream_frame *frame,
                           enum symbol_kind kind);
/* As stack_map(), to symbols, for at least one frame. Only a frame's first use reads it. */
void frame_symbols_of_frames(struct frame_symbols *symbols, struct stack_cursor at, uint32_t floor,
                             enum symbol_kind kind, uint32_t *path);

/* Call it before adding the frames of another stream, whose indexes mean others. */
static inline void frame_symbols_change_list(struct frame_symbols *symbols)
{
    symbols->n_indexed = 0;
}

void frame_symbols_done(struct frame_symbols *symbols);

/* A sample's path from the root: these parts in order, each of which may be null. An async chain is
 * no caller of the frames before it, and is left out. */
#define PATH_PARTS 2
struct path_part {
    const struct stream_frame *made_up;
    const struct stream_stack *stack;
    enum symbol_kind kind;
};
/* The path is never empty. */
void path_of(const struct sample_key *key, struct path_part parts[PATH_PARTS]);
extern const struct stream_frame off_cpu_frame;

struct symbol_path {
    uint32_t *symbols; /* outermost first */
    size_t length, capacity;
};

/* Replaces PATH with that of KEY. */
void frame_symbols_trace(struct frame_symbols *symbols, const struct sample_key *key,
                         struct symbol_path *path);
/* The same, with a last frame "[off-cpu]" on such a sample, for formats that have only stacks. It
 * gives only the frames that have at least FROM callers, and fewer than TO. */
void frame_symbols_trace_marked(struct frame_symbols *symbols, const struct sample_key *key,
                                size_t from, size_t to, struct symbol_path *path);
