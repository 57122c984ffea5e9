package io.ringroute.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A real PgBouncer in transaction mode, which lets its clients take turns on a few server connections. */
public final class PgBouncer extends ServerProcess {

    private final Path program = Prerequisites.program("pgbouncer");

    private PgBouncer() {
        super("pgbouncer");
    }

    /**
     * A pooler that the test must close.
     *
     * @param poolSize the server connections for each database and user
     * @param users who may log in besides "postgres"
     */
    public static PgBouncer before(Postgres server, int poolSize, String... users) {
        PgBouncer pooler = new PgBouncer();
        pooler.write("pgbouncer.ini", """
                [databases]
                * = host=127.0.0.1 port=%d
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %d
                unix_socket_dir =
                auth_type = trust
                auth_file = users.txt
                pool_mode = transaction
                default_pool_size = %d
                max_client_conn = 400
                server_round_robin = 1
                ignore_startup_parameters = extra_float_digits
                """.formatted(server.port(), pooler.port, poolSize));
        pooler.write(
                "users.txt",
                Stream.concat(Stream.of("postgres"), Stream.of(users))
                        .map(user -> "\"" + user + "\" \"\"\n")
                        .collect(Collectors.joining()));
        pooler.giveFolderAway();
        pooler.start();
        return pooler;
    }

    /** The same database and login, through the pooler. */
    public SqlDatabase through(SqlDatabase direct) {
        return database(direct.url().substring(direct.url().lastIndexOf('/') + 1), direct.username());
    }

    private SqlDatabase database(String name, String user) {
        return new SqlDatabase("jdbc:postgresql://127.0.0.1:" + port + "/" + name + "?prepareThreshold=0", user, "");
    }

    private void write(String file, String text) {
        try {
            Files.writeString(folder.resolve(file), text);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    protected List<String> command() {
        return unprivileged(program.toString(), "pgbouncer.ini");
    }

    @Override
    protected void probe() {
        database("postgres", "postgres").direct().execute("select 1");
    }
}
