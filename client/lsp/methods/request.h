/* A message from the editor while it is handled, and what all handlers share. */
#pragma once

#include "client/cli/command.h"
#include "client/lsp/profile/runs.h"
#include "proto/base/json/write.h"

enum server_stage {
    SERVER_NEW,
    SERVER_GREETED, /* `initialize` has been answered */
    SERVER_SERVING,
    SERVER_SHUT_DOWN,
};

struct lsp_server {
    const struct arguments *arguments;
    enum server_stage stage;
    bool exits;
    struct editor editor;
    struct display display;
    struct runs runs;
};

struct request;

/* Writes the request's result, and returns 0; or fails; or returns request_wait(). */
typedef int request_handler(struct request *request, struct error *error);
#define REQUEST_WAITS 1

/* What a request goes on with, while later ones are answered. */
struct sequel {
    request_handler *resume;
    void (*abandon)(struct request *request); /* may be null */
};

struct request {
    struct lsp_server *server;
    json_object *params; /* null if it has none */
    struct buffer result;
    const struct sequel *sequel;
    uint64_t ticket; /* for its sequel */
};

static inline int request_wait(struct request *request, const struct sequel *sequel)
{
    request->sequel = sequel;
    return REQUEST_WAITS;
}

/* As tree_get(), but KEY must be there. */
int request_require(json_object *object, const char *key, json_type type, json_object **value,
                    struct error *error);
int request_position(json_object *object, const char *key, struct position *position,
                     struct error *error);
int request_range(json_object *object, struct position *start, struct position *end,
                  struct error *error);

/* The file that a request is about. */
struct subject {
    const char *uri;
    char *path;                  /* its real one; null if it is no file */
    const struct hot_file *file; /* these two are null unless it has figures */
    struct document *document;
};

/* KEY is the member of the parameters that has its `uri`. */
int request_subject(const struct request *request, const char *key, struct subject *subject,
                    struct error *error);
/* Also fills in its last two members. */
int request_figures(const struct request *request, const char *key, struct subject *subject,
                    struct error *error);

static inline void subject_done(struct subject *subject)
{
    free(subject->path);
}
#define AUTO_SUBJECT CLEANUP(subject_done)
