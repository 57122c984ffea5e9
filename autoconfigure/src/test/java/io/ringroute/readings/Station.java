package io.ringroute.readings;

import com.querydsl.core.types.Predicate;
import io.ringroute.PartitionKey;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Window;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;
import org.springframework.data.querydsl.QuerydslPredicateExecutor;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.annotation.Transactional;

/** An application that keeps readings in SQL and alerts in MongoDB, with a transaction manager for each. */
@EnableAutoConfiguration
@EnableJpaRepositories(considerNestedRepositories = true)
@EnableMongoRepositories(considerNestedRepositories = true)
class Station {

    @Document("alerts")
    record Alert(String id, @PartitionKey String tenant, int level) {}

    interface Alerts extends MongoRepository<Alert, String> {
        @org.springframework.data.mongodb.repository.Query(value = "{}", count = true)
        long countOf(@PartitionKey String tenant);
    }

    /** Namesakes of Spring Data's methods, which take something else than an entity or its id. */
    interface Namesakes {
        int delete(String label);

        String save(String label);

        int deleteAll(List<Integer> levels);
    }

    static class NamesakesImpl implements Namesakes {
        @Override
        public int delete(String label) {
            return label.length();
        }

        @Override
        public String save(String label) {
            return "saved " + label;
        }

        @Override
        public int deleteAll(List<Integer> levels) {
            return levels.size();
        }
    }

    interface Readings extends JpaRepository<Reading, String>, QuerydslPredicateExecutor<Reading>, Namesakes {

        @Transactional
        long delete(Predicate predicate);

        Window<Reading> findFirst4ByOrderById(ScrollPosition position);

        @Transactional
        @Modifying
        @Query("update Reading set label = :label")
        int relabel(String label);
    }

    @Bean
    JpaTransactionManager transactionManager(EntityManagerFactory factory) {
        return new JpaTransactionManager(factory);
    }

    @Bean
    MongoTransactionManager mongoTransactions(MongoDatabaseFactory factory) {
        return new MongoTransactionManager(factory);
    }
}
