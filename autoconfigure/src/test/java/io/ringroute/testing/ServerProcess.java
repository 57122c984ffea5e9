package io.ringroute.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.springframework.util.FileSystemUtils;

/** A database server of the test's own, on a free loopback port. It ends with the JVM at the latest. */
public abstract class ServerProcess implements AutoCloseable {

    protected static final boolean ROOT = "root".equals(System.getProperty("user.name"));

    private static final AtomicInteger DATABASES = new AtomicInteger();

    protected final int port = freePort();
    protected final Path folder;
    private Process process;

    protected ServerProcess(String name) {
        try {
            folder = Files.createTempDirectory("ringroute-" + name);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    protected abstract List<String> command();

    /** Throws until the server takes writes. */
    protected abstract void probe() throws Exception;

    public int port() {
        return port;
    }

    /** Starts the server, or starts it again on the same port and data. */
    public void start() {
        launch();
        awaitReady();
    }

    protected void launch() {
        process = spawn(command());
    }

    protected void awaitReady() {
        Awaitility.await(getClass().getSimpleName() + " in " + folder)
                .atMost(Duration.ofMinutes(2))
                .failFast(() -> !process.isAlive())
                .ignoreExceptions()
                .untilAsserted(this::probe);
    }

    /** Ends the server as a crash would. */
    public synchronized void kill() {
        if (process != null && process.isAlive()) {
            List<ProcessHandle> family = family();
            family.forEach(ProcessHandle::destroyForcibly);
            process.onExit().join();
        }
    }

    /** Freezes the server: its connections stay open and get no answer. */
    public void suspend() {
        signal("STOP");
    }

    public void resume() {
        signal("CONT");
    }

    @Override
    public void close() {
        kill();
        FileSystemUtils.deleteRecursively(folder.toFile());
    }

    private void signal(String name) {
        family().forEach(each -> spawn(List.of("sh", "-c", "kill -" + name + " " + each.pid()))
                .onExit()
                .join());
    }

    private List<ProcessHandle> family() {
        return Stream.concat(Stream.of(process.toHandle()), process.descendants())
                .toList();
    }

    protected void run(List<String> command) {
        if (spawn(command).onExit().join().exitValue() != 0) {
            throw new IllegalStateException(
                    command + " failed: " + org.assertj.core.util.Files.contentOf(log(), StandardCharsets.UTF_8));
        }
    }

    /** For a server that refuses to run as root. */
    protected static List<String> unprivileged(String... command) {
        Stream<String> prefix =
                ROOT ? Stream.of("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups") : Stream.empty();
        return Stream.concat(prefix, Stream.of(command)).toList();
    }

    /** Lets an {@link #unprivileged} command use the folder. */
    protected void giveFolderAway() {
        if (ROOT) {
            run(List.of("chown", "-R", "nobody", folder.toString()));
        }
    }

    private Process spawn(List<String> command) {
        try {
            return new ProcessBuilder(command)
                    .directory(folder.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.appendTo(log()))
                    .start();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private java.io.File log() {
        return folder.resolve("output.log").toFile();
    }

    protected static String newDatabaseName() {
        return "db" + DATABASES.incrementAndGet();
    }

    public static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
