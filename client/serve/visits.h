/* Holds HTTP connections to limits that libevent 2.1 lacks: their number, the bytes that they send,
 * and deadlines that a trickle does not put off. A connection carries one request. */
#pragma once

#include "proto/base/memory.h"

#include <event2/http.h>
#include <stdbool.h>

/* Beyond it, the oldest connection that has not been admitted is closed. */
#define VISITS_MAX 128
/* Each may hold a profile. */
#define VISITS_ADMITTED_MAX 16
#define VISIT_REQUEST_MAX (8 * KIB)

/* An admitted request's connection is closing, answered or not. */
typedef void visit_callback(struct evhttp_request *request, void *user);

/* HTTP accepts from LISTENER. Free HTTP first, and then the result. */
struct visits *visits_new(struct evhttp *http, struct evconnlistener *listener,
                          visit_callback *on_leaving, void *user);
void visits_free(struct visits *visits);

/* Lets REQUEST wait for its answer for as long as its client does. Returns whether there is room.
 */
bool visits_admit(struct visits *visits, struct evhttp_request *request);
/* Sends the answer, which the client has a limited time to take. */
void visits_reply(struct visits *visits, struct evhttp_request *request, int status);
bool visits_have_admitted(const struct visits *visits);
