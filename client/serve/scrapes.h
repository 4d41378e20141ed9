/* Decides which samples each request gets, and when it is answered.
 *
 * When a scrape ends, another is opened at that very point of the stream, and kept for a while for
 * the same scraper's next request. So a scraper's profiles join up, whatever other scrapers do.
 *
 * A scrape is complete when the stream has got to its end, as a later record or a line of progress
 * shows. So a silent stream is never taken for an idle target. */
#pragma once

#include "client/serve/stretch.h"
#include "proto/base/duration.h"

#include <event2/event.h>

/* Those that are kept for a next request count too, but give way to one that is asked for. */
#define SCRAPES_MAX 16

/* PROFILE is null if there is none, and FAILURE then says why. */
typedef void scrape_callback(void *asker, const struct buffer *profile, const char *failure,
                             void *user);

struct scrapes *scrapes_new(struct event_base *base, scrape_callback *callback, void *user);
void scrapes_free(struct scrapes *scrapes);

/* SCRAPER tells one scraper from another. Fewer than SCRAPES_MAX may be waiting. It fails if there
 * is no stream; otherwise the callback later gets ASKER, once. */
int scrapes_ask(struct scrapes *scrapes, const char *scraper, uint64_t length, void *asker,
                struct error *error);
void scrapes_cancel(struct scrapes *scrapes, const void *asker);

/* A stream has begun. */
void scrapes_resume(struct scrapes *scrapes, const struct stretch_terms *terms);
/* It has ended, for REASON. Waiting requests get what there is, and new ones are refused. */
void scrapes_suspend(struct scrapes *scrapes, const char *reason);
bool scrapes_are_open(const struct scrapes *scrapes);
/* The stream is whole before TIME. */
void scrapes_advance(struct scrapes *scrapes, uint64_t time);
/* As stretch_add() and stretch_detach(). */
void scrapes_add(struct scrapes *scrapes, const struct stream_record *record, uint64_t time,
                 const struct sample_key *key);
void scrapes_detach(struct scrapes *scrapes);
