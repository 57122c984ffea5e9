package io.ringroute.benchmarks;

import ch.qos.logback.classic.LoggerContext;
import io.ringroute.benchmarks.harness.Jvm;
import io.ringroute.benchmarks.harness.Report;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.LoggerFactory;

/** Runs the benchmarks that its argument names, each in a JVM of its own, so that none shapes another's compiled code. */
public final class Main {

    private Main() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        List<Suite> chosen = Suite.choose(arguments[0]);
        Report.begin();
        List<String> failed = new ArrayList<>();
        for (Suite suite : chosen) {
            long start = System.nanoTime();
            if (Jvm.of(Child.class, suite.jvmOptions(), suite.name())
                            .inheritIO()
                            .start()
                            .waitFor()
                    != 0) {
                failed.add(suite.id());
                Report.line("**The benchmark '%s' failed.**", suite.id());
            }
            System.out.printf("(%s took %.0f s)%n%n", suite.id(), (System.nanoTime() - start) / 1e9);
        }
        System.out.println("The results are in " + Report.FILE.toAbsolutePath());
        if (!failed.isEmpty()) {
            throw new IllegalStateException("These benchmarks failed: " + failed);
        }
    }

    /** The JVM of one benchmark. Its exit also ends the servers that it started. */
    public static final class Child {

        private Child() {}

        public static void main(String[] arguments) {
            Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
                thread.getThreadGroup().uncaughtException(thread, failure);
                exit(1);
            });
            Suite.valueOf(arguments[0]).run();
            exit(0);
        }

        /** Without the pools' complaints that their servers have gone. */
        private static void exit(int status) {
            ((LoggerContext) LoggerFactory.getILoggerFactory()).stop();
            System.exit(status);
        }
    }
}
