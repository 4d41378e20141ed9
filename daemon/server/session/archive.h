/* A standing session's history, as the daemon sees it: an archiver, and what that last reported.
 * The records go from the worker straight to the archiver. */
#pragma once

#include "daemon/server/session/run.h"

struct archive;

/* NAME names the folder, within the server's state folder. SESSION is an id, for the journal. */
struct archive *archive_new(struct server *server, const char *name, const char *session,
                            struct history_config limits);
/* Starts an archiver unless there is one, and has it follow RUN unless it does. RUN may be null. */
void archive_settle(struct archive *archive, struct run *run, const char *config);
/* Frees it, once the archiver has had the rest of RUN, which may be null and is kept until then. */
void archive_dismiss(struct archive *archive, struct run *run);

/* Asks for an OUTPUT_SAVE, and returns the socket to read it from. */
int archive_open_output(struct archive *archive, bool resolved, const char *text,
                        struct error *error);
json_object *archive_describe(const struct archive *archive);
