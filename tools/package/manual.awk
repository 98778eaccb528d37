# Fills the manual page's @NAME@ lines from what the command `binned` prints for --help.

function lines_read(arguments, lines,    command, count) {
    command = binned " " arguments
    while ((command | getline lines[count + 1]) > 0) {
        count++
    }
    if (close(command) || !count) {
        print "cannot make the manual page: " command " failed" > "/dev/stderr"
        exit 1
    }
    return count
}

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    sub(/^[.']/, "\\\\\\&&", text)
    return text
}

function add(part, text) {
    parts[part] = parts[part] (parts[part] == "" ? "" : "\n") text
}

function item_add(part, term, meaning) {
    add(part, ".TP\n\\fB" escaped(term) "\\fR\n" escaped(meaning))
}

# An indented line is a term and its meaning, or else an example.
function indented_add(name, line,    term, meaning, words) {
    if (!match(line, /  +/)) {
        return add("@COMMANDS@", ".IP\n.EX\n" escaped(line) "\n.EE")
    }
    term = substr(line, 1, RSTART - 1)
    meaning = substr(line, RSTART + RLENGTH)
    item_add("@COMMANDS@", term, meaning)
    if (name == "run") {
        split(toupper(substr(term, 3)), words)
        gsub(/-/, "_", words[1])
        item_add("@ENVIRONMENT@", "BINNED_" words[1] (2 in words ? "=" words[2] : ""), meaning)
    }
}

function command_add(name,    lines, count, at) {
    count = lines_read(name " --help", lines)
    sub("^Usage: binned " name, "", lines[1])
    add("@SYNOPSIS@", "\\fBbinned " name "\\fR" escaped(lines[1]) "\n.br")
    add("@COMMANDS@", ".SS binned " name)
    for (at = 3; at <= count; at++) {
        if (sub(/^  /, "", lines[at])) {
            indented_add(name, lines[at])
        } else if (lines[at + 1] != "Options:" && lines[at] != "Options:") {
            add("@COMMANDS@", lines[at] == "" ? ".PP" : escaped(lines[at]))
        }
    }
}

BEGIN {
    lines_read("--version", version)
    count = lines_read("--help", overview)
    for (at = 1; at <= count; at++) {
        if (overview[at] ~ /^  / && split(overview[at], words)) {
            command_add(words[1])
        }
    }
    add("@SYNOPSIS@", "\\fBbinned\\fR [COMMAND] \\fB\\-\\-help\\fR\n.br\n\\fBbinned \\-\\-version\\fR")
}

{
    sub(/@VERSION@/, version[1])
    print ($0 in parts ? parts[$0] : $0)
}
