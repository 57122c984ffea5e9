package io.ringroute.rebalance.chaos;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import java.util.List;
import java.util.Optional;
import org.springframework.data.annotation.Id;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.query.Criteria;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.data.mongodb.core.query.Update;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.jdbc.core.simple.JdbcClient;

/** What the application under test does with its data, in either store. */
interface Entries {

    /** Fixed entries are never deleted, so every scatter must find each of them once. */
    @org.springframework.data.mongodb.core.mapping.Document("entries")
    record Note(@Id String id, @PartitionKey String tenant, boolean fixed, long amount) {}

    @org.springframework.data.relational.core.mapping.Table("entries")
    record Row(@Id String id, @PartitionKey String tenant, boolean fixed, long amount) {}

    interface Rows extends ListCrudRepository<Row, String> {
        List<Row> findByFixed(boolean fixed);

        Optional<Row> findByTenantAndId(String tenant, String id);
    }

    void insert(String tenant, String id, boolean fixed);

    long update(String tenant, String id, long amount);

    long delete(String tenant, String id);

    /** -1 if it is absent. */
    long read(String tenant, String id);

    List<String> fixedIds();

    /** A write with no key. */
    long raiseFixed();

    record InMongo(MongoTemplate template) implements Entries {

        private static Query one(String tenant, String id) {
            return Query.query(Criteria.where("tenant").is(tenant).and("id").is(id));
        }

        @Override
        public void insert(String tenant, String id, boolean fixed) {
            template.insert(new Note(id, tenant, fixed, 0));
        }

        @Override
        public long update(String tenant, String id, long amount) {
            return template.updateFirst(one(tenant, id), Update.update("amount", amount), Note.class)
                    .getMatchedCount();
        }

        @Override
        public long delete(String tenant, String id) {
            return template.remove(one(tenant, id), Note.class).getDeletedCount();
        }

        @Override
        public long read(String tenant, String id) {
            return Optional.ofNullable(template.findOne(one(tenant, id), Note.class))
                    .map(Note::amount)
                    .orElse(-1L);
        }

        @Override
        public List<String> fixedIds() {
            return template.find(Query.query(Criteria.where("fixed").is(true)), Note.class).stream()
                    .map(Note::id)
                    .toList();
        }

        @Override
        public long raiseFixed() {
            return template.updateMulti(
                            Query.query(Criteria.where("fixed").is(true)), new Update().inc("amount", 1), Note.class)
                    .getMatchedCount();
        }
    }

    record InSql(Partitions partitions, JdbcClient jdbc, Rows rows) implements Entries {

        private long change(String tenant, String sql, Object... values) {
            return partitions.call(tenant, () -> jdbc.sql(sql).params(values).update());
        }

        @Override
        public void insert(String tenant, String id, boolean fixed) {
            change(tenant, "insert into entries values (?, ?, ?, 0)", id, tenant, fixed);
        }

        @Override
        public long update(String tenant, String id, long amount) {
            return change(tenant, "update entries set amount = ? where tenant = ? and id = ?", amount, tenant, id);
        }

        @Override
        public long delete(String tenant, String id) {
            return change(tenant, "delete from entries where tenant = ? and id = ?", tenant, id);
        }

        @Override
        public long read(String tenant, String id) {
            return rows.findByTenantAndId(tenant, id).map(Row::amount).orElse(-1L);
        }

        @Override
        public List<String> fixedIds() {
            return rows.findByFixed(true).stream().map(Row::id).toList();
        }

        @Override
        public long raiseFixed() {
            return partitions
                    .onEachShard(() -> jdbc.sql("update entries set amount = amount + 1 where fixed")
                            .update())
                    .values()
                    .stream()
                    .mapToLong(n -> n)
                    .sum();
        }
    }
}
