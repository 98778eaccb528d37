// CPython's own regression suite. PYTHON_MODULES, a regular expression, picks a part of it.
#include "apart.h"

#include <stdio.h>

TestSuite(python, .init = apart_require);

#define NETWORK_MODULES                                                                       \
    "net$|socket|ssl|urllib2?$|httplib|httpservers|(ftp|imap|nntp|pop|smtp|telnet)lib|smtpd|" \
    "xmlrpc|wsgiref|robotparser|asyncio$|asyncore|asynchat|_timeout|_nis|syslog"

// Runs the modules named in the file `list`. Returns those that failed, and their failed cases.
static const char *failures_of(const char *before, const char *list) {
    const char *log = text("%s.log", list);
    shell("PYTHONMALLOC=malloc %s /usr/bin/python3 -m test -j2 -W --timeout 900 -f %s > %s 2>&1",
          before, list, log);
    fputs(must("grep -E '^(All )?[0-9]+ tests? ' %s", log), stderr);
    return must("grep -q '^== Tests result' %s && { sed -n '/^[0-9]* tests\\? failed:/,/^$/p' %s | "
                "grep -o 'test_\\w*' | tee failed; grep -E '^(FAIL|ERROR): ' %s | sort; }",
                log, log, log);
}

Test(python, regression_suite) {
    shell_allow_seconds(3600);
    must("mkdir stats; /usr/bin/python3 -m test --list-tests | grep -vE '" NETWORK_MODULES "' | "
         "grep -E '%s' > modules",
         getenv("PYTHON_MODULES") ?: "");
    const char *failures = failures_of(
        text("LD_PRELOAD=%s BINNED_STATS_FILE=%s/stats/of", subject(), scratch_dir()), "modules");
    // Each module has a process of its own.
    must("test $(grep -lr '^" STATS_HEADING ".*(python3)' stats | wc -l) -gt $(wc -l < modules)");
    if (*failures) {
        must("mv failed again");
        const char *expected = failures_of("", "again");
        cr_assert_str_eq(failures, expected, "failed:\n%s\nbut on glibc:\n%s\n%s", failures,
                         expected, must("grep -A25 -E '^(FAIL|ERROR|Fatal).*: ' modules.log"));
        fprintf(stderr, "these fail on glibc too:\n%s", failures);
    }
}
