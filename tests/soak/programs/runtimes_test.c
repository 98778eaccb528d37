#include "compared.h"

#include <string.h>

COMPARED(node) {
    const char *output = compare_with_glibc(
        "cat > job.js <<'END'\n"
        "const threads = require('worker_threads'), zlib = require('zlib');\n"
        "if (threads.isMainThread) {\n"
        "  Promise.all([1, 2, 3, 4].map(workerData => new Promise(done =>\n"
        "    new threads.Worker(__filename, {workerData}).on('message', done))))\n"
        "  .then(sums => sums.forEach(sum => console.log(Buffer.from(sum).toString('hex'))));\n"
        "} else {\n"
        "  const hash = require('crypto').createHash('sha256');\n"
        "  for (let round = 1; round < 60; round++) {\n"
        "    const rows = Array.from({length: round * 500}, (_, at) =>\n"
        "      ({at, text: 'x'.repeat(at * threads.workerData % 200)}));\n"
        "    const packed = zlib.gzipSync(JSON.stringify(rows));\n"
        "    hash.update(zlib.gunzipSync(packed)).update(Buffer.alloc(round << 16));\n"
        "    hash.update(`${new Function('a', `return a * "
        "${round}`)(structuredClone(rows).length)}`);\n"
        "  }\n"
        "  threads.parentPort.postMessage(hash.digest());\n"
        "}\n"
        "END\n"
        "$preloaded node job.js\n");
    cr_assert_eq(strlen(output), 4 * 65);
    expect_served("node", 16);
}

// The compiler, the just-in-time compilers, direct buffers and zlib all use malloc.
COMPARED(jvm) {
    const char *output = compare_with_glibc(
        "cat > Job.java <<'END'\n"
        "import java.nio.*; import java.util.stream.*; import java.util.zip.*;\n"
        "class Job {\n"
        "  static long sum(int round) {\n"
        "    var text = IntStream.range(0, round * 100).mapToObj(at -> at * round + \",\");\n"
        "    var packer = new Deflater(); var sum = new CRC32();\n"
        "    var packed = ByteBuffer.allocateDirect(round << 11);\n"
        "    packer.setInput(text.collect(Collectors.joining()).getBytes()); packer.finish();\n"
        "    packer.deflate(packed); sum.update(packed.clear());\n"
        "    return sum.getValue();\n"
        "  }\n"
        "  public static void main(String[] words) {\n"
        "    System.out.println(\"sum \" + IntStream.range(1, "
        "400).parallel().mapToLong(Job::sum).sum());\n"
        "  }\n"
        "}\n"
        "END\n"
        "for collector in G1 Serial; do $preloaded java -XX:+Use${collector}GC Job.java; done\n");
    cr_assert_eq(occurrences(output, "sum "), 2);
    expect_served("java", 16);
}

// Debian's, since the Rust project's own builds contain jemalloc.
COMPARED(rustc) {
    const char *output = compare_with_glibc(
        "cat > job.rs <<'END'\n"
        "use std::{collections::*, sync::mpsc, thread};\n"
        "macro_rules! jobs { ($to:ident $($key:ty)*) => {$({ let to = $to.clone();\n"
        "  thread::spawn(move || { let mut map = BTreeMap::<$key, VecDeque<String>>::new();\n"
        "    for at in 0..200000 { map.entry((at * 7919) as $key).or_default()\n"
        "      .push_back(format!(\"{at:x}\")); }\n"
        "    to.send(map.into_values().flatten().collect::<HashSet<_>>()).unwrap() }); })*}}\n"
        "fn main() {\n"
        "  let (to, from) = mpsc::channel(); jobs!(to u8 u16 u32 u64 i8 i16 i32 i64); drop(to);\n"
        "  println!(\"{} texts\", from.iter().map(|set| set.len()).sum::<usize>());\n"
        "}\n"
        "END\n"
        "$preloaded /usr/bin/rustc --edition 2021 -O -g job.rs; cksum job; $preloaded ./job\n");
    cr_assert(strstr(output, "\n1600000 texts"));
    expect_served("rustc", 32);
    expect_served("job", 8);
}

// Chromium contains a malloc, which no preload can replace. Its processes inherit the shim all the
// same, sandboxes included, and must take no harm from the names that it does not define itself.
Test(plain, chromium, .init = apart_require) {
    const char *output = compare_with_glibc(
        "cat > page.html <<'END'\n"
        "<canvas id=c></canvas><body><script>\n"
        "for (let at = 0; at < 2000; at++)\n"
        "  document.body.append(Object.assign(document.createElement('p'), {innerText: at * "
        "at}));\n"
        "c.getContext('2d').fillText('drawn', 9, 9);\n"
        "document.body.append(document.body.offsetHeight, c.toDataURL());\n"
        "</script>\n"
        "END\n"
        "$preloaded chromium --headless --disable-gpu --disable-quic --no-first-run \\\n"
        "    --disable-background-networking --disable-component-update --disable-sync \\\n"
        "    --user-data-dir=$PWD/profile --dump-dom file://$PWD/page.html\n");
    cr_assert(strstr(output, "<p>3996001</p>") && strstr(output, "data:image/png"));
    must("grep -q '^" STATS_HEADING "[0-9]* (chromium)' stats/of.*");
}
