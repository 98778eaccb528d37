// The subcommands. Each takes its own name and what follows it, and returns the exit status.
#pragma once

int run_main(int count, char **words);
int compare_main(int count, char **words);
