package io.ringroute.benchmarks.harness;

import java.io.IOException;
import java.nio.file.Path;

/**
 * Keeps the calling thread on one core and the servers on the others, until it is closed. Left alone, Linux runs a
 * server on its caller's core for some connections and not for others, which changes a call's time by up to a half.
 */
final class Cores implements AutoCloseable {
    private static final Path THIS_THREAD = Path.of("/proc/thread-self");

    private final int last = Runtime.getRuntime().availableProcessors() - 1;

    Cores() {
        if (last == 0 || !pin("0", "1-" + last)) {
            Report.line("%nThe caller and the servers could not be kept on cores of their own, so expect more noise.");
        }
    }

    private static boolean pin(String caller, String servers) {
        try {
            // A server's process may end meanwhile, so only the caller's result counts.
            for (ProcessHandle server : ProcessHandle.current().descendants().toList()) {
                taskset("-apc", servers, server.pid());
            }
            return taskset(
                    "-pc",
                    caller,
                    Long.parseLong(THIS_THREAD.toRealPath().getFileName().toString()));
        } catch (IOException notLinux) {
            return false;
        }
    }

    private static boolean taskset(String options, String cores, long id) throws IOException {
        return new ProcessBuilder("taskset", options, cores, Long.toString(id))
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start()
                        .onExit()
                        .join()
                        .exitValue()
                == 0;
    }

    @Override
    public void close() {
        pin("0-" + last, "0-" + last);
    }
}
