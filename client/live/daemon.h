/* kperfctl's use of libkperf, with json-c trees and the project's errors. In a live command a long
 * wait is pointed out, and a second interrupt ends it. */
#pragma once

#include "client/cli/command.h"
#include "kperf/client.h"
#include "proto/base/json/tree.h"

/* Follows --socket and --embedded. *CLIENT is set even on failure. */
int daemon_connect(const struct arguments *arguments, struct kperf_client **client,
                   struct error *error);
void daemon_disconnect(struct kperf_client **client);
#define AUTO_CLIENT CLEANUP(daemon_disconnect)

/* PARAMS stays the caller's. It and RESULT may be null. */
int daemon_call(struct kperf_client *client, const char *method, json_object *params,
                json_object **result, struct error *error);
int daemon_call_with_fd(struct kperf_client *client, const char *method, json_object *params,
                        int fd, json_object **result, struct error *error);
/* For the methods whose only parameter is the session. */
int daemon_call_session(struct kperf_client *client, const char *method, const char *session,
                        json_object **result, struct error *error);
/* Copies the client's latest failure. */
int daemon_error(const struct kperf_client *client, struct error *error);
