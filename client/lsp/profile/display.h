/* Which recording the editor is shown: the one that was last opened, started or changed. */
#pragma once

#include "client/lsp/profile/digest.h"
#include "client/lsp/profile/feed.h"
#include "client/lsp/source/document.h"
#include "client/lsp/wire/editor.h"

/* Set the first member, and leave the rest zeroed. */
struct display {
    struct editor *editor;

    struct workspace workspace;
    struct table documents;
    struct feed *shown;   /* these two may be null */
    struct feed *loading; /* it takes the other's place once it has caught up */
    struct digest digest; /* of the one that is shown */
    struct error failure; /* of the latest that was loaded; its kind is ERROR_NONE if all is well */
    uint64_t n_loads;

    /* Private. */
    struct table stamps; /* of the files that are watched, by path */
    struct table said;   /* about the one that is shown */
    struct task task;
    bool is_asked_for; /* the one that is loading: whoever asked reports its failure */
    bool is_outdated;  /* the digest is */
    uint64_t next_reading;
};

/* Starts on the recording at PATH, which is absolute, in place of any that is still loading. The
 * caller reports a failure. */
void display_open(struct display *display, const char *path);
void display_abandon_loading(struct display *display);
/* For a session that the server runs. No file that changes replaces it before display_hurry(),
 * which says that its writer has finished. */
void display_follow(struct display *display, const char *path, const char *name);
void display_hurry(struct display *display);
/* Has the digest worked out again, because the workspace has changed. */
void display_outdate(struct display *display);
/* Tells the workspace of a file that the editor has open, and may have made. */
void display_adopt(struct display *display, const struct document *document);

/* Looks at the recordings that are watched. */
void display_watch(struct display *display);
/* The same, and reads for a short while. */
void display_tick(struct display *display);
/* Whether an answer had better wait, and the next tick should not. */
bool display_is_busy(const struct display *display);
void display_done(struct display *display);

/* The document of a file that has figures, compared and ready. */
struct document *display_document(struct display *display, const struct hot_file *file);
