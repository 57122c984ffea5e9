package io.ringroute.testing;

import java.nio.file.Path;
import java.util.List;

/** A real PostgreSQL server, whose databases have the linguistic collation ICU en-US. */
public final class Postgres extends ServerProcess {

    private static Postgres shared;

    private final Path initdb = Prerequisites.program("initdb");

    private final int preparedTransactions;

    private Postgres(int preparedTransactions) {
        super("postgres");
        this.preparedTransactions = preparedTransactions;
    }

    /** The server that the tests of a JVM share. Do not stop it. */
    public static synchronized Postgres shared() {
        if (shared == null) {
            shared = dedicated();
        }
        return shared;
    }

    /** A server that the test may stop, and must close. */
    public static Postgres dedicated() {
        return dedicated(100);
    }

    public static Postgres dedicated(int preparedTransactions) {
        Postgres server = new Postgres(preparedTransactions);
        server.giveFolderAway();
        server.run(unprivileged(
                server.initdb.toString(),
                "-D",
                "data",
                "-U",
                "postgres",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--locale=C",
                "--locale-provider=icu",
                "--icu-locale=en-US",
                "--no-sync"));
        server.start();
        return server;
    }

    public SqlDatabase newDatabase() {
        String name = newDatabaseName();
        database("postgres").direct().execute("create database " + name);
        return database(name);
    }

    private SqlDatabase database(String name) {
        return new SqlDatabase("jdbc:postgresql://127.0.0.1:" + port + "/" + name, "postgres", "");
    }

    @Override
    protected List<String> command() {
        return unprivileged(
                initdb.resolveSibling("postgres").toString(),
                "-D",
                "data",
                "-p",
                "" + port,
                "-h",
                "127.0.0.1",
                "-k",
                "",
                "-c",
                "fsync=off",
                "-c",
                "max_connections=400",
                "-c",
                "max_prepared_transactions=" + preparedTransactions);
    }

    @Override
    protected void probe() {
        database("postgres").direct().execute("select 1");
    }
}
