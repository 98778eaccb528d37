// The subcommands. Each takes its own name and what follows it, and returns the exit status.
#pragma once

int run_main(int count, char **words);
int compare_main(int count, char **words);
int stat_main(int count, char **words);
int profile_main(int count, char **words);
int report_main(int count, char **words);
int leaks_main(int count, char **words);
