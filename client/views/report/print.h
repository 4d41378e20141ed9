/* Each kind of answer as a table. */
#pragma once

#include "client/views/columns.h"
#include "proto/query/answer/answer.h"

/* "time: 400 ms in 201 samples" */
void report_print_measure(const struct table_style *style, const struct measure *measure);
void report_print_rows(const struct table_style *style, const struct rows *rows);
void report_print_calls(const struct table_style *style, const struct answer *answer);
void report_print_outline(const struct table_style *style, const struct outline *outline);
void report_print_timings(const struct table_style *style, const struct timings *timings);
void report_print_waits(const struct table_style *style, const struct wait_summary *summary);
