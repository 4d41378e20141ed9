/* Go's frames. Its function table, which stripping keeps, gives the size of each, and a few
 * functions of its runtime move between a goroutine's stack and the thread's. */
#pragma once

#include "daemon/code/unwind/cursor.h"
#include "daemon/code/unwind/rules.h"

/* RULE_NONE unless LOCATION is Go code. */
enum rule_kind go_find_rule(struct location location, struct rule *rule);
/* Tells the user, once, if the kernel side could not find the running goroutine. */
void go_check_layout(const struct raw_capture *capture);
/* For the kinds from RULE_GO_FOR_GOROUTINE on. */
enum step go_step(struct cursor *cursor, const struct rule *rule);
