// Carries blocks too big for a pool from a thread that frees them to the busy shard that allocated
// them, past the span heap and with no lock.
#pragma once

#include "span_shard.h"

// Returns false if the block's shard has no use for it.
bool span_recycler_give(size_t own_shard, struct span *span);
// All that the shard was given, as a chain. It goes on being given blocks until the next drain.
struct link *span_recycler_take(size_t shard);
// Returns blocks to the span heap: all, or those of the shards that took none since the last call.
void span_recycler_drain(size_t shard, bool all);
// Rounded down.
size_t span_recycler_bytes(const struct span_shard *shard);
