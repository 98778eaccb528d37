// Verify mode: catches stores that bypassed the barrier.
#pragma once

// Follows the "verify" option. Needs the world stopped.
void verify_update(void);
// Call when marking has ended. Stops the program if a surviving object refers to a dead one.
void verify_marks(void);
