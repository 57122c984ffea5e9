package io.ringroute.slices.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.ScopeViolationException;
import io.ringroute.WithTenant;
import io.ringroute.slices.app.Diary.Page;
import jakarta.persistence.EntityManager;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.context.jdbc.Sql;
import org.springframework.test.context.transaction.AfterTransaction;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** The application's own shard has a driver that does not exist, so only an embedded one can stand behind that name. */
@DataJpaTest(
        showSql = false,
        properties = {
            "ringroute.test.shards=3",
            "ringroute.shards.s1.jdbc.url=jdbc:absent:shop",
            "spring.datasource.driver-class-name=absent.Driver",
            "spring.flyway.enabled=false",
            "spring.liquibase.enabled=false"
        })
class JpaSliceTest {

    @Autowired
    EntityManager entities;

    @Autowired
    Partitions partitions;

    @Autowired
    JdbcTemplate jdbc;

    List<String> tenants() {
        return entities.createQuery("select p.tenant from Page p", String.class).getResultList();
    }

    @Test
    void aQueryOutsideAnyScopeIsRefusedAsInTheApplication() {
        assertThatThrownBy(this::tenants).isInstanceOf(ScopeViolationException.class);
    }

    @Test
    @Transactional(propagation = Propagation.NOT_SUPPORTED)
    void thereAreThreeDatabases() {
        assertThat(partitions.onEachShard(() -> jdbc.queryForObject("select database()", String.class)))
                .containsOnlyKeys("s0", "s1", "s2")
                .allSatisfy((shard, database) -> assertThat(database).startsWithIgnoringCase(shard));
    }

    @Test
    @WithTenant({"eu", "7"})
    void aCompositeKeyIsGivenByItsParts() {
        assertThat(partitions.currentKey()).contains(List.of("eu", "7"));
    }

    /** The ring puts acme on s2, and cobalt on s1. */
    @Nested
    @WithTenant("acme")
    class InAScope {

        Optional<Object> key;

        @BeforeEach
        void save() {
            key = partitions.currentKey();
            entities.persist(new Page());
        }

        @AfterEach
        void staysOpen() {
            assertThat(partitions.currentKey()).isEqualTo(key);
        }

        @AfterTransaction
        void outlastsTheRollback() {
            assertThat(tenants()).isEmpty();
        }

        @Test
        @Sql(statements = "insert into page (id, tenant) values (random_uuid(), 'acme')")
        void theClassesScopeCoversScriptsAndSetUp() {
            assertThat(tenants()).containsExactly("acme", "acme");
        }

        @Test
        @WithTenant("cobalt")
        void aMethodOverridesIt() {
            assertThat(tenants()).containsExactly("cobalt");
        }
    }
}
