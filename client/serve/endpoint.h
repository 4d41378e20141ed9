/* The HTTP side of `serve`: checks each request, and turns it into a scrape. */
#pragma once

#include "client/serve/scrapes.h"
#include "client/serve/token.h"
#include "client/serve/visits.h"

#define ENDPOINT_PATH "/debug/pprof/profile"

/* It starts zeroed, but for its token. */
struct endpoint {
    struct token token;
    struct scrapes *scrapes;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct visits *visits;
};

/* Takes over FD, which listens. Connections wait in the kernel until endpoint_open(). */
void endpoint_init(struct endpoint *endpoint, struct event_base *base, int fd);
void endpoint_open(struct endpoint *endpoint);
void endpoint_done(struct endpoint *endpoint);
