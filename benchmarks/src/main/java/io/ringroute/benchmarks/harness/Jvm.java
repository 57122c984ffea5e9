package io.ringroute.benchmarks.harness;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Prepares another JVM of the kind that runs this one. */
public final class Jvm {

    private Jvm() {}

    /** With this JVM's class path and mode. */
    public static ProcessBuilder of(Class<?> main, List<String> options, String... arguments) {
        return of(System.getProperty("java.class.path"), main, options, List.of(arguments));
    }

    public static ProcessBuilder of(String classPath, Class<?> main, List<String> options, List<String> arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(options);
        command.addAll(List.of("-Dshort=" + Mode.SHORT, "-classpath", classPath, main.getName()));
        command.addAll(arguments);
        return new ProcessBuilder(command);
    }

    /** The heap that is in use after a full collection. */
    public static double liveMegabytes() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        memory.gc();
        return memory.getHeapMemoryUsage().getUsed() / 1e6;
    }
}
