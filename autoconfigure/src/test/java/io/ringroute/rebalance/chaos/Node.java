package io.ringroute.rebalance.chaos;

import static org.awaitility.Awaitility.await;

import io.ringroute.testing.ServerProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The test's handle on one {@link Instance}. */
final class Node implements AutoCloseable {

    static final String FAILED = "!";

    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    final Map<String, Integer> weights;
    private final List<String> command = new ArrayList<>();
    private final int port = ServerProcess.freePort();
    private final Path log;
    private volatile Process process;
    private volatile boolean serving;

    Node(
            String store,
            String classPath,
            Map<String, Integer> weights,
            List<String> jvmOptions,
            List<String> settings,
            Path log) {
        this.weights = weights;
        this.log = log;
        command.addAll(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                // Instances start often. These spare each start its full collections, and the verifying of libraries.
                "-XX:MetaspaceSize=128m",
                "-XX:+UnlockDiagnosticVMOptions",
                "-XX:-BytecodeVerificationRemote",
                "-Dsun.net.httpserver.nodelay=true"));
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", classPath, Instance.class.getName(), store, "" + port));
        command.addAll(settings);
        weights.forEach((shard, weight) -> command.add("ringroute.shards." + shard + ".weight=" + weight));
    }

    void launch() {
        try {
            process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
                    .start();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    void awaitReady() {
        await("the instance with the log " + log)
                .atMost(Duration.ofMinutes(3))
                .failFast("it ended: see " + log, () -> !process.isAlive())
                .until(() -> !ask("state").startsWith(FAILED));
        serving = true;
    }

    /** A call that fails, or whose instance dies, gives {@link #FAILED} and the reason. */
    String ask(String path) {
        try {
            // A POST, because the client would repeat a GET whose connection broke.
            HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/" + path))
                    .POST(HttpRequest.BodyPublishers.noBody())
                    .build();
            return CLIENT.send(request, HttpResponse.BodyHandlers.ofString()).body();
        } catch (IOException | InterruptedException failure) {
            return FAILED + failure;
        }
    }

    boolean isServing() {
        return serving && process.isAlive();
    }

    /** Sends it no more calls, because it is about to suspend itself or has. */
    void avoid() {
        serving = false;
    }

    long pid() {
        return process.pid();
    }

    boolean isSuspended() {
        try {
            Process ps = new ProcessBuilder("ps", "-o", "stat=", "-p", "" + pid()).start();
            return new String(ps.getInputStream().readAllBytes(), StandardCharsets.UTF_8)
                    .strip()
                    .startsWith("T");
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    void resume() {
        signal("CONT", pid());
        serving = true;
    }

    void restart() {
        close();
        launch();
        awaitReady();
    }

    static void signal(String name, long pid) {
        try {
            new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid)
                    .start()
                    .onExit()
                    .join();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public void close() {
        serving = false;
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }
}
