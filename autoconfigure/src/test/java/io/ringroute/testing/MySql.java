package io.ringroute.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A real MySQL server, with its binary log on as by default, reached through Connector/J. */
public final class MySql extends ServerProcess {

    private static MySql shared;

    /** MariaDB installs a link of this name too. */
    private final Path server =
            Prerequisites.program("mysqld", found -> !Files.exists(found.resolveSibling("mariadbd")));

    private MySql() {
        super("mysql");
    }

    /** The server that the tests of a JVM share. Do not stop it. */
    public static synchronized MySql shared() {
        if (shared == null) {
            MySql started = new MySql();
            started.run(started.withOptions("--initialize-insecure"));
            started.start();
            shared = started;
        }
        return shared;
    }

    /** A database whose text columns can hold keys. */
    public SqlDatabase newDatabase() {
        String name = newDatabaseName();
        database("").direct().execute("create database " + name + " collate utf8mb4_0900_bin");
        return database(name);
    }

    private SqlDatabase database(String name) {
        return new SqlDatabase("jdbc:mysql://127.0.0.1:" + port + "/" + name, "root", "");
    }

    @Override
    protected List<String> command() {
        return withOptions(
                "--port=" + port,
                "--bind-address=127.0.0.1",
                "--socket=" + folder.resolve("socket"),
                "--mysqlx=off",
                "--tls-version=",
                "--max-connections=400");
    }

    private List<String> withOptions(String... more) {
        List<String> command = new ArrayList<>(List.of(
                server.toString(),
                "--no-defaults",
                "--datadir=" + folder.resolve("data"),
                "--performance-schema=off",
                "--innodb-redo-log-capacity=16M",
                "--innodb-doublewrite=off",
                "--innodb-flush-method=nosync",
                "--innodb-flush-log-at-trx-commit=0",
                "--sync-binlog=0"));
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
