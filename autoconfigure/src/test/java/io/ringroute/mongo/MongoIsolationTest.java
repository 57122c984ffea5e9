package io.ringroute.mongo;

import io.ringroute.mongo.Shop.Order;
import io.ringroute.testing.IsolationRun;
import io.ringroute.testing.IsolationRun.Item;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.springframework.data.mongodb.core.BulkOperations.BulkMode;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.aggregation.Aggregation;
import org.springframework.data.mongodb.core.query.Criteria;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.data.mongodb.core.query.Update;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Tenants that share shards and work at once, through the blocking and the reactive template. */
class MongoIsolationTest {

    @Test
    void tenantsThatWorkAtOnceNeverSeeOrChangeEachOther() throws Exception {
        try (Cluster cluster = new Cluster()) {
            IsolationRun.check(new Orders(cluster), cluster.partitions);
        }
    }

    /** Takes the reactive template for odd amounts and for ids that end in an odd digit. */
    private record Orders(Cluster cluster) implements IsolationRun.Store {

        private <T> T either(
                int choice, Function<MongoTemplate, T> blocking, Function<ReactiveMongoTemplate, Mono<T>> reactive) {
            return choice % 2 == 0
                    ? blocking.apply(cluster.template)
                    : reactive.apply(cluster.app.getBean(ReactiveMongoTemplate.class))
                            .subscribeOn(Schedulers.parallel())
                            .contextCapture()
                            .block();
        }

        private static Order orderOf(Item item) {
            return new Order(item.id(), item.tenant(), item.amount(), "");
        }

        private static Item itemOf(Order order) {
            return new Item(order.id(), order.tenant(), order.amount());
        }

        private static Query above(int amount) {
            return Query.query(Criteria.where("amount").gt(amount));
        }

        @Override
        public void insert(Item item) {
            either(
                    item.amount(),
                    template -> template.insert(orderOf(item)),
                    template -> template.insert(orderOf(item)));
        }

        @Override
        public void replace(Item item) {
            either(item.amount(), template -> template.save(orderOf(item)), template -> template.save(orderOf(item)));
        }

        @Override
        public Optional<Item> find(String id) {
            return Optional.ofNullable(either(
                            id.charAt(id.length() - 1),
                            template -> template.findById(id, Order.class),
                            template -> template.findById(id, Order.class)))
                    .map(Orders::itemOf);
        }

        @Override
        public List<Item> findAbove(int amount) {
            var pipeline = Aggregation.newAggregation(
                    Order.class, Aggregation.match(Criteria.where("amount").gt(amount)));
            List<Order> found = amount < 50
                    ? either(
                            amount,
                            template -> template.find(above(amount), Order.class),
                            template ->
                                    template.find(above(amount), Order.class).collectList())
                    : either(
                            amount,
                            template ->
                                    template.aggregate(pipeline, Order.class).getMappedResults(),
                            template ->
                                    template.aggregate(pipeline, Order.class).collectList());
            return found.stream().map(Orders::itemOf).toList();
        }

        @Override
        public long count() {
            return cluster.template.estimatedCount(Order.class);
        }

        @Override
        public void raiseAbove(int amount) {
            Update raise = new Update().inc("amount", 1);
            either(
                    amount,
                    template -> template.updateMulti(above(amount), raise, Order.class),
                    template -> template.updateMulti(above(amount), raise, Order.class));
        }

        @Override
        public void delete(String id) {
            Query query = Query.query(Criteria.where("id").is(id));
            either(
                    id.charAt(id.length() - 1),
                    template -> template.findAndRemove(query, Order.class),
                    template -> template.findAndRemove(query, Order.class));
        }

        @Override
        public void deleteBelow(int amount) {
            Query query = Query.query(Criteria.where("amount").lt(amount));
            either(
                    amount,
                    template -> template.bulkOps(BulkMode.ORDERED, Order.class)
                            .remove(query)
                            .execute(),
                    template -> template.bulkOps(BulkMode.ORDERED, Order.class)
                            .remove(query)
                            .execute());
        }

        @Override
        public List<Item> storedOn(int shard) {
            return cluster.on(shard, "orders")
                    .find()
                    .map(found ->
                            new Item(found.getString("_id"), found.getString("tenant"), found.getInteger("amount")))
                    .into(new ArrayList<>());
        }
    }
}
