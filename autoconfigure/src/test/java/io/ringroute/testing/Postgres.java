package io.ringroute.testing;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A real PostgreSQL server, whose databases have the linguistic collation ICU en-US. */
public final class Postgres extends ServerProcess {

    private static Postgres shared;

    private final Path initdb = Prerequisites.program("initdb");

    private Postgres() {
        super("postgres");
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
        Postgres server = new Postgres();
        if (ROOT) {
            server.run(List.of("chown", "nobody", server.folder.toString()));
        }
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
                "max_connections=400");
    }

    @Override
    protected void probe() {
        database("postgres").direct().execute("select 1");
    }

    /** PostgreSQL refuses to run as root. */
    private static List<String> unprivileged(String... command) {
        Stream<String> prefix =
                ROOT ? Stream.of("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups") : Stream.empty();
        return Stream.concat(prefix, Stream.of(command)).toList();
    }
}
