package io.ringroute.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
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

    /** The members of one replica set that elects quickly. The test may stop them, and must close them. */
    public static List<Mongod> replicaSet(int size) {
        return replicaSet(size, 0);
    }

    /** The same, where the last members are arbiters. */
    public static List<Mongod> replicaSet(int size, int arbiters) {
        List<Mongod> members = Stream.generate(Mongod::new).limit(size).toList();
        members.forEach(Mongod::launch);
        List<Document> hosts = members.stream()
                .map(member -> new Document("_id", members.indexOf(member))
                        .append("host", "127.0.0.1:" + member.port)
                        .append("arbiterOnly", members.indexOf(member) >= size - arbiters))
                .toList();
        Document settings = Document.parse("{electionTimeoutMillis: 3000, heartbeatIntervalMillis: 500}");
        members.forEach(Mongod::isPrimary); // Waits until it listens.
        members.get(0)
                .client()
                .getDatabase("admin")
                .runCommand(new Document(
                        "replSetInitiate",
                        new Document("_id", "rs").append("members", hosts).append("settings", settings)));
        Awaitility.await()
                .atMost(Duration.ofMinutes(2))
                .ignoreExceptions()
                .until(() -> members.stream().anyMatch(Mongod::isPrimary)
                        && members.stream()
                                        .filter(member -> member.hello().getBoolean("secondary", false))
                                        .count()
                                == size - arbiters - 1);
        return members;
    }

    /** The address of the database "shop" on a replica set. */
    public static String uriOf(List<Mongod> members) {
        return members.stream()
                .map(member -> "127.0.0.1:" + member.port)
                .collect(Collectors.joining(",", "mongodb://", "/shop?replicaSet=rs"));
    }

    public boolean isPrimary() {
        return hello().getBoolean("isWritablePrimary");
    }

    private Document hello() {
        return client().getDatabase("admin").runCommand(new Document("hello", 1));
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
        Document hello = hello();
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
