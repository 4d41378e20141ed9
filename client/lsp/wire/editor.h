/* The editor, at the other end of standard input and output. */
#pragma once

#include "proto/base/json/tree.h"
#include "proto/wire/framing.h"
#include "proto/wire/protocol.h"

#define EDITOR_MESSAGE_MAX (64 * MIB)

enum editor_level {
    EDITOR_ERROR = 1,
    EDITOR_WARNING,
    EDITOR_INFO,
    EDITOR_LOG, /* this alone is not put before the user */
};

/* What this protocol adds to enum protocol_code. */
enum refusal {
    REFUSAL_TOO_EARLY = -32002,
    REFUSAL_CANCELLED = -32800,
    REFUSAL_FAILED = -32803,
};

struct editor {
    int input; /* -1 once it has ended */
    int output;
    struct framing framing;
    uint64_t last_id; /* of our requests, and of tasks */

    /* What it has said that it can do. */
    bool shows_progress;
    bool refreshes_hints;
    bool refreshes_lenses;
    bool reads_markdown;
};

/* Takes the two streams for itself. Whatever else is printed, here or by a child, then goes to
 * standard error, and nothing else can read the editor's messages. */
int editor_attach(struct editor *editor, struct error *error);
void editor_done(struct editor *editor);
/* Adds to the framing's input, and returns false if nothing is waiting. */
bool editor_read(struct editor *editor);

/* An empty RESULT is null. ID may be null too. */
void editor_reply(struct editor *editor, json_object *id, const struct buffer *result);
void editor_refuse(struct editor *editor, json_object *id, int code, const char *message);
void editor_say(struct editor *editor, enum editor_level level, const char *format, ...)
    PRINTF_LIKE(3);
/* Has it ask for hints and lenses again. */
void editor_refresh(struct editor *editor);

/* For a plug-in that shows more: a recording has been read to its end, or taken away. */
void editor_announce(struct editor *editor);

/* Something long, whose progress is shown. Set the first two members at most. */
struct task {
    const char *title;
    bool can_be_cancelled;
    char token[64];    /* empty unless it is shown */
    char message[128]; /* the start of the latest */
};

/* The first call starts it. */
void editor_report_task(struct editor *editor, struct task *task, const char *message);
void editor_end_task(struct editor *editor, struct task *task);
