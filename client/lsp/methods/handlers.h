/* The handlers, by the file that each is in. */
#pragma once

#include "client/lsp/methods/request.h"

/* lifecycle.c */
request_handler lifecycle_initialize;
request_handler lifecycle_shut_down;
request_handler lifecycle_exit;
request_handler lifecycle_change_folders;

/* sync.c */
request_handler sync_open;
request_handler sync_change;
request_handler sync_close;

/* marks.c */
request_handler marks_list_hints;
request_handler marks_list_lenses;

/* hover.c */
request_handler hover_describe;

/* functions.c */
request_handler functions_list;
request_handler functions_prepare;
request_handler functions_list_callers;
request_handler functions_list_callees;

/* actions.c */
request_handler actions_execute;
request_handler actions_cancel_task;
void actions_put_names(struct buffer *out, const char *key);

/* record.c: ARGUMENT is that of `kperf.record`. */
int record_start(struct request *request, json_object *argument, struct error *error);
