// Keeps the heap whole across fork.
#pragma once

#include "lock.h"

// Held while any fork handler is registered: glibc allocates there under a lock that fork takes.
extern HIDDEN struct lock fork_registration_lock;

void fork_prepare(void);
void fork_resume_parent(void);
void fork_resume_child(void);
// Registers the three. The shim has its own, which makes sure that they are registered first.
void fork_register_handlers(void);
