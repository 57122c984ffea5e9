package io.ringroute.benchmarks.harness;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import io.ringroute.testing.Prerequisites;
import io.ringroute.testing.ServerProcess;
import java.util.ArrayList;
import java.util.List;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/** MongoDB's own sharding: a config server, shards that are replica sets of one, and {@code mongos}. */
public final class MongoCluster implements AutoCloseable {

    private final List<Node> nodes = new ArrayList<>();
    private final Node router;
    private final MongoClient client;

    public MongoCluster(int shards) {
        Node config = start(new Node("config", "--configsvr"));
        router = start(new Node(null, "--configdb=" + config.address()));
        client = MongoClients.create(uri());
        for (int i = 0; i < shards; i++) {
            join(newShard());
        }
    }

    /** It ends in a query string, to which more can be added. */
    public String uri() {
        return "mongodb://127.0.0.1:" + router.port() + "/?appName=benchmark";
    }

    public MongoClient client() {
        return client;
    }

    /** Starts a server that is not yet in the cluster, and gives its address. */
    public String newShard() {
        return start(new Node("shard" + nodes.size(), "--shardsvr")).address();
    }

    public void join(String shard) {
        admin(new Document("addShard", shard));
    }

    public void shardByHash(MongoCollection<?> collection, String key) {
        admin(new Document("shardCollection", collection.getNamespace().getFullName())
                .append("key", new Document(key, "hashed")));
    }

    public Document admin(Document command) {
        return client.getDatabase("admin").runCommand(command);
    }

    private Node start(Node node) {
        nodes.add(node);
        node.start();
        return node;
    }

    @Override
    public void close() {
        client.close();
        nodes.forEach(Node::close);
    }

    /** A {@code mongod} with the settings of {@link Mongod}, or with no replica set a {@code mongos}. */
    private static final class Node extends ServerProcess {

        private final @Nullable String replicaSet;
        private final String role;

        Node(@Nullable String replicaSet, String role) {
            super("cluster");
            this.replicaSet = replicaSet;
            this.role = role;
        }

        String address() {
            return replicaSet + "/127.0.0.1:" + port;
        }

        @Override
        protected List<String> command() {
            List<String> command = new ArrayList<>(List.of(
                    Prerequisites.program(replicaSet == null ? "mongos" : "mongod")
                            .toString(),
                    role,
                    "--port=" + port,
                    "--bind_ip=127.0.0.1",
                    "--nounixsocket",
                    "--quiet",
                    "--setParameter=diagnosticDataCollectionEnabled=false"));
            if (replicaSet != null) {
                command.addAll(List.of(
                        "--dbpath=" + folder,
                        "--replSet=" + replicaSet,
                        "--oplogSize=512",
                        "--wiredTigerCacheSizeGB=0.5"));
            }
            return command;
        }

        @Override
        protected void probe() {
            try (MongoClient direct = MongoClients.create(
                    "mongodb://127.0.0.1:" + port + "/?directConnection=true&serverSelectionTimeoutMS=300")) {
                MongoDatabase admin = direct.getDatabase("admin");
                Document hello = admin.runCommand(new Document("hello", 1));
                if (replicaSet != null && !hello.containsKey("setName")) {
                    Document member = new Document("_id", 0).append("host", "127.0.0.1:" + port);
                    admin.runCommand(new Document(
                            "replSetInitiate", new Document("_id", replicaSet).append("members", List.of(member))));
                }
                if (!hello.getBoolean("isWritablePrimary")) {
                    throw new IllegalStateException("It takes no writes yet.");
                }
            }
        }
    }
}
