/* A question and its filter as the parameters of `profile.get`. */
#pragma once

#include "proto/base/json/tree.h"
#include "proto/query/answer/answer.h"

#define REQUEST_ROWS_DEFAULT 1000
#define REQUEST_ROWS_MAX 20000

/* The results point into PARAMETERS. */
int request_parse(json_object *parameters, struct question *question, struct filter *filter,
                  struct error *error);
