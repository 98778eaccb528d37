// The opt-in thread that takes snapshots at an interval or on a signal, and obeys an operator. Also
// the directory, through which an operator finds its mailbox.
#pragma once

void service_follow_options(void);
// At exit. No thread is started from then on, and none begins anything new.
void service_end(void);
void service_restart_after_fork(void);
