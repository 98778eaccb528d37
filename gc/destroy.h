// The phases that visit dead objects, for those that need more than a sweep.
#pragma once

#include "gc/budget.h"

bool destroy_unlink_step(struct budget *budget);
bool destroy_begin_step(struct budget *budget);
bool destroy_finish_step(struct budget *budget);

// Asks again the objects that were not ready to finish, each at most once. With `force`, finishes
// them whatever they answer.
void destroy_poll_waiting(struct budget *budget, bool force);
size_t destroy_waiting_count(void);
size_t destroy_waiting_bytes(void);
