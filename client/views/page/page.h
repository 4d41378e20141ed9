/* The HTML page: the files of client/page/ and a recording's data, as one offline file. */
#pragma once

#include "client/views/formats.h"
#include "client/views/page/data.h"

/* As the other formats. With a SOURCE_FOLDER, the lines of its files that have samples are in it.
 */
int page_export(struct input *input, const char *source_folder, struct sink *sink,
                struct error *error);
/* Writes the page of the recording at PATH, unfiltered. */
int page_write_recording(const char *path, struct destination *page, struct error *error);
/* Writes a page that compares two inputs. */
int page_write_difference(const struct page_content *content, struct destination *page,
                          struct error *error);
