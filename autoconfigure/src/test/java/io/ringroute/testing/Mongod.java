package io.ringroute.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.bson.Document;

/** A real {@code mongod}, as a replica set of one. */
public final class Mongod extends ServerProcess {

    private static final List<Mongod> SHARED = new ArrayList<>();

    private final Path program = Prerequisites.program("mongod");
    private MongoClient client;

    private Mongod() {
        super("mongod");
    }

    /** One of three servers that the tests of a JVM share. Do not stop it. */
    public static synchronized Mongod shared(int index) {
        if (SHARED.isEmpty()) {
            List<Mongod> servers = List.of(new Mongod(), new Mongod(), new Mongod());
            servers.forEach(Mongod::launch);
            servers.forEach(Mongod::awaitReady);
            SHARED.addAll(servers);
        }
        return SHARED.get(index % SHARED.size());
    }

    /** A server that the test may stop, and must close. */
    public static Mongod dedicated() {
        Mongod server = new Mongod();
        server.start();
        return server;
    }

    /** A database's address, and a direct way into it. */
    public record Database(String uri, MongoDatabase direct) {}

    public Database newDatabase() {
        String name = newDatabaseName();
        return new Database("mongodb://127.0.0.1:" + port + "/" + name + "?replicaSet=rs", client().getDatabase(name));
    }

    public synchronized MongoClient client() {
        if (client == null) {
            client = MongoClients.create("mongodb://127.0.0.1:" + port
                    + "/?directConnection=true&uuidRepresentation=standard&heartbeatFrequencyMS=500");
        }
        return client;
    }

    @Override
    protected List<String> command() {
        return List.of(
                program.toString(),
                "--dbpath",
                folder.toString(),
                "--port",
                "" + port,
                "--bind_ip",
                "127.0.0.1",
                "--nounixsocket",
                "--replSet",
                "rs",
                "--oplogSize",
                "512",
                "--wiredTigerCacheSizeGB",
                "0.5",
                "--quiet",
                "--setParameter",
                "enableTestCommands=1",
                "--setParameter",
                "diagnosticDataCollectionEnabled=false");
    }

    @Override
    protected void probe() {
        MongoDatabase admin = client().getDatabase("admin");
        Document hello = admin.runCommand(new Document("hello", 1));
        if (!hello.containsKey("setName")) {
            admin.runCommand(Document.parse(
                    "{replSetInitiate: {_id: 'rs', members: [{_id: 0, host: '127.0.0.1:" + port + "'}]}}"));
        }
        assertThat(hello.getBoolean("isWritablePrimary")).isTrue();
    }

    @Override
    public void close() {
        super.close();
        if (client != null) {
            client.close();
        }
    }
}
