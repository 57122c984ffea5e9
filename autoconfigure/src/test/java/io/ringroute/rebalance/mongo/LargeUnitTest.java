package io.ringroute.rebalance.mongo;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Updates;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.aopalliance.intercept.MethodInterceptor;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** A unit of many batches, which the mover works on several at a time. */
class LargeUnitTest {

    private static final int BOOKS = 12_000;

    /** Spoils the copy behind the mover's back, just before it is verified. */
    static class Spoiler implements BeanPostProcessor {
        final AtomicReference<Runnable> damage = new AtomicReference<>();

        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
            if (!(bean instanceof MovableStore || bean instanceof Transfer)) {
                return bean;
            }
            ProxyFactory proxy = new ProxyFactory(bean);
            proxy.addAdvice((MethodInterceptor) call -> {
                if (call.getMethod().getName().equals("verify") && damage.get() != null) {
                    damage.getAndSet(null).run();
                }
                return postProcessAfterInitialization(call.proceed(), name);
            });
            return proxy.getProxy();
        }
    }

    @Test
    void whatDiffersIsMissingOrIsLeftOverInTheCopyIsMended() {
        List<Mongod.Database> shards = Library.databases(2);
        MongoCollection<Document> source = shards.get(0).direct().getCollection("books");
        MongoCollection<Document> target = shards.get(1).direct().getCollection("books");
        List<Document> books = IntStream.range(0, BOOKS)
                .mapToObj(i -> new Document("_id", i)
                        .append("tenant", "big")
                        .append("text", "x".repeat(i == 100 ? 3 << 20 : 1)))
                .toList();
        source.insertMany(books);

        try (Library app = new Library(TestApp.of(Library.Application.class, Spoiler.class)
                .mongoShards(shards)
                .with("ringroute.pins[0].key=big", "ringroute.pins[0].shard=s1"))) {
            AtomicReference<Runnable> damage = app.context.getBean(Spoiler.class).damage;
            damage.set(() -> {
                assertThat(target.countDocuments()).isEqualTo(BOOKS);
                target.updateOne(Filters.eq(7), Updates.set("text", "other"));
                target.deleteOne(Filters.eq(BOOKS - 1));
                target.insertOne(new Document("_id", -1).append("tenant", "big"));
            });
            app.rebalance();
            assertThat(damage).hasValue(null);
        }

        assertThat(source.countDocuments()).isZero();
        assertThat(target.countDocuments()).isEqualTo(BOOKS);
        assertThat(books).allMatch(target.find().into(new HashSet<>())::contains);
    }
}
