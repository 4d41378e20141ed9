/* The text of openrpc.json. */
#pragma once

extern const char openrpc_schema[];
