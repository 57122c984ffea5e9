package io.ringroute.operators;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.Updates;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.ServerProcess;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.bson.Document;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.core.MongoTemplate;

class OperatorMistakesOnMongoTest extends OperatorMistakesContract<OperatorMistakesOnMongoTest.Mongo> {

    private static final String RECORDS = "ringroute_topology";

    /** The record comes last, so that a restored database is not let in before it is whole. */
    private static final List<String> COLLECTIONS = List.of("note", "colour", "ringroute_instances", RECORDS);

    record Mongo(Mongod.Database address) implements Database {

        private MongoCollection<Document> in(String collection) {
            return address.direct().getCollection(collection);
        }

        @Override
        public void insert(String tenant) {
            in("note").insertOne(new Document("_id", tenant).append("tenant", tenant));
        }

        @Override
        public void write(String id, String tenant, String body) {
            in("note")
                    .replaceOne(
                            Filters.eq(id),
                            new Document("_id", id).append("tenant", tenant).append("body", body),
                            new ReplaceOptions().upsert(true));
        }

        @Override
        public void addLine(String id) {
            in("note").updateOne(Filters.eq(id), Updates.push("lines", "line"));
        }

        @Override
        public List<String> notesOf(String tenant) {
            return in("note")
                    .find(Filters.eq("tenant", tenant))
                    .map(note -> note.get("_id") + ":" + note.get("body", "") + ":"
                            + note.getList("lines", String.class, List.of()).size())
                    .into(new ArrayList<>());
        }

        @Override
        public void delete(String tenant) {
            in("note").deleteOne(Filters.eq(tenant));
        }

        @Override
        public void addReferenceRow() {
            in("colour").insertOne(new Document("_id", "red"));
        }

        @Override
        public List<String> tenants() {
            return in("note").distinct("tenant", String.class).into(new ArrayList<>());
        }

        @Override
        public String record() {
            Document found = in(RECORDS).find(Filters.eq("topology")).first();
            return found == null ? null : found.getString("record");
        }

        @Override
        public Backup backUp() {
            return new Backup(COLLECTIONS.stream()
                    .collect(Collectors.toMap(
                            Function.identity(), name -> in(name).find().into(new ArrayList<Map<String, Object>>()))));
        }

        @Override
        public void restore(Backup backup) {
            in(RECORDS).deleteMany(new Document());
            for (String name : COLLECTIONS) {
                in(name).deleteMany(new Document());
                backup.tables()
                        .getOrDefault(name, List.of())
                        .forEach(document -> in(name).replaceOne(
                                        Filters.eq(document.get("_id")),
                                        new Document(document),
                                        new ReplaceOptions().upsert(true)));
            }
        }

        @Override
        public void forgetLastMoves() {
            in(RECORDS)
                    .updateOne(
                            Filters.eq("topology"), Updates.set("record", record().replaceAll("last-move .*\n", "")));
        }

        @Override
        public boolean hasHeartbeat() {
            return in(RECORDS).countDocuments(Filters.eq("heartbeat")) == 1;
        }

        @Override
        public int members() {
            return (int) in("ringroute_instances").countDocuments();
        }
    }

    @Override
    Mongo newDatabase() {
        return newDatabase(Mongod.shared(0));
    }

    @Override
    ServerProcess dedicatedServer() {
        return Mongod.dedicated();
    }

    @Override
    Mongo newDatabase(ServerProcess server) {
        return new Mongo(((Mongod) server).newDatabase());
    }

    @Override
    TestApp on(TestApp app, List<Mongo> shards) {
        return app.mongoShards(shards.stream().map(Mongo::address).toList())
                .with("ringroute.mongodb.collections[0].name=note", "ringroute.mongodb.collections[0].key=/tenant");
    }

    /** The settings declare it. */
    @Override
    void declareKey(ConfigurableApplicationContext context) {}

    @Override
    long count(ConfigurableApplicationContext context) {
        return context.getBean(MongoTemplate.class).getCollection("note").countDocuments();
    }

    @Override
    String healthComponent() {
        return "mongo";
    }
}
