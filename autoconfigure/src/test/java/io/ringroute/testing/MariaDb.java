package io.ringroute.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A real MariaDB server, with its usual collation, which ignores case. */
public final class MariaDb extends ServerProcess {

    private static MariaDb shared;

    private final Path server = Prerequisites.program("mariadbd");

    private MariaDb() {
        super("mariadb");
    }

    /** The server that the tests of a JVM share. Do not stop it. */
    public static synchronized MariaDb shared() {
        if (shared == null) {
            shared = dedicated();
        }
        return shared;
    }

    /** A server that the test may stop, and must close. */
    public static MariaDb dedicated() {
        MariaDb started = new MariaDb();
        started.run(started.withOptions(
                Prerequisites.program("mariadb-install-db"),
                "--auth-root-authentication-method=normal",
                "--skip-test-db"));
        started.start();
        return started;
    }

    /** A database whose text columns ignore case, so that they cannot be keys. */
    public SqlDatabase newDatabase() {
        return newDatabase("utf8mb4_general_ci");
    }

    /** Text keys need {@code utf8mb4_nopad_bin}. */
    public SqlDatabase newDatabase(String collation) {
        String name = newDatabaseName();
        database("").direct().execute("create database " + name + " collate " + collation);
        return database(name);
    }

    private SqlDatabase database(String name) {
        return new SqlDatabase("jdbc:mariadb://127.0.0.1:" + port + "/" + name, "root", "");
    }

    @Override
    protected List<String> command() {
        return withOptions(
                server,
                "--port=" + port,
                "--bind-address=127.0.0.1",
                "--socket=" + folder.resolve("socket"),
                "--max-connections=400",
                // Commits reach the operating system, so they outlive a kill, but wait for no disk.
                "--innodb-flush-log-at-trx-commit=2");
    }

    private List<String> withOptions(Path program, String... more) {
        List<String> command = new ArrayList<>(List.of(
                program.toString(),
                "--no-defaults",
                "--datadir=" + folder.resolve("data"),
                // A starting server deletes the temporary tables that it finds, also another server's.
                "--tmpdir=" + folder,
                "--innodb-log-file-size=8M"));
        if (ROOT) {
            command.add("--user=root");
        }
        command.addAll(List.of(more));
        return command;
    }

    @Override
    protected void probe() {
        database("").direct().execute("select 1");
    }
}
