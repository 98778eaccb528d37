// The statistics table at exit.
#pragma once

// If the table is asked for, holds on to stderr as it is now: many programs close it as they exit.
void exit_report_follow_option(void);
// A child that goes on as a daemon must not keep its parent's pipe open.
void exit_report_let_go_after_fork(void);
void exit_report_write(void);
