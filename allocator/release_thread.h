// The opt-in thread that keeps decay going while the program sleeps.
#pragma once

// Starts it if the option is on and it is not running. It ends when the option goes off.
void release_thread_follow_option(void);
void release_thread_restart_after_fork(void);
