package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.newDatabase;
import static io.ringroute.sql.SqlApp.refusal;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.sql.mappings.Mappings;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.MariaDb;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.hibernate.boot.spi.SessionFactoryOptions;
import org.hibernate.cache.cfg.spi.DomainDataRegionBuildingContext;
import org.hibernate.cache.cfg.spi.DomainDataRegionConfig;
import org.hibernate.cache.spi.support.DomainDataStorageAccess;
import org.hibernate.cache.spi.support.RegionFactoryTemplate;
import org.hibernate.cache.spi.support.StorageAccess;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.orm.jpa.support.OpenEntityManagerInViewInterceptor;

@ExtendWith(OutputCaptureExtension.class)
class SafetyTest {

    private static TestApp mapping(String entity, List<SqlDatabase> shards) {
        return TestApp.of(Mappings.class)
                .sqlShards(shards)
                .with("entity=" + entity, "spring.jpa.hibernate.ddl-auto=update");
    }

    private static TestApp mapping(String entity) {
        return mapping(entity, three(SqlDatabase::h2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Identity", "Sequenced"})
    void idsThatCanCollideAreRefused(String entity) {
        assertThat(refusal(mapping(entity))).contains("The ids of " + entity, "ringroute.jdbc.disjoint-ids");
    }

    @Test
    void disjointRangesMayBeDeclared() {
        List<SqlDatabase> shards = three(SqlDatabase::h2);
        try (SqlApp app = start(mapping("Identity", shards).with("ringroute.jdbc.disjoint-ids=true"))) {
            shards.get(1).direct().execute("alter table identity alter column id restart with 1000");
            Mappings.Identity row = new Mappings.Identity();
            row.tenant = B;
            app.inTransaction(() -> app.entities().persist(row));
            assertThat(row.id).isEqualTo(1000);
        }
    }

    @Test
    void oneShardOnlyWarns(CapturedOutput output) {
        try (SqlApp app = start(TestApp.of(Mappings.class)
                .dataSource(SqlDatabase.h2())
                .with("entity=Identity")
                .web(WebApplicationType.SERVLET))) {
            assertThat(app.context().getBeanNamesForType(OpenEntityManagerInViewInterceptor.class))
                    .hasSize(1);
            assertThat(output)
                    .contains("will stop the start: The ids of Identity", "will stop the start: Open-in-view");
        }
    }

    @Test
    void openInViewIsOffByDefaultAndRefusedIfOn(CapturedOutput output) {
        try (SqlApp app =
                start(TestApp.of(Shop.class).sqlShards(three(SqlDatabase::h2)).web(WebApplicationType.SERVLET))) {
            assertThat(app.context().getBeanNamesForType(OpenEntityManagerInViewInterceptor.class))
                    .isEmpty();
            assertThat(output).contains("The unique index on invoice [REFERENCE] lacks the key");
        }
        assertThat(refusal(mapping("Keyed").with("spring.jpa.open-in-view=true")))
                .contains("spring.jpa.open-in-view=false");
    }

    @Test
    void cachesWhoseKeysHoldNoShardAreRefused() {
        String cache = "spring.jpa.properties.hibernate.cache.";
        String provider = cache + "region.factory_class=" + EmptyCache.class.getName();
        assertThat(refusal(mapping("Cached").with(provider))).contains("Cached is in Hibernate's second-level cache");
        assertThat(refusal(mapping("Keyed").with(provider, cache + "use_query_cache=true")))
                .contains("query cache");
    }

    @Test
    void anEntityAtHomeMayNotHoldPartitionedOnes() {
        assertThat(refusal(mapping("Folder,Keyed"))).contains("Folder.notes is on the home shard");
    }

    @Test
    void aKeyMayNotBeRemovedFromATableWithRows() {
        List<SqlDatabase> shards = three(SqlDatabase::h2);
        try (SqlApp app = start(mapping("Keyed", shards))) {
            app.update(B, "insert into note (id, tenant) values ('1', ?)", B);
        }
        assertThat(refusal(mapping("Unkeyed", shards))).contains("'note' holds data on shard 's1'");
    }

    @Test
    void aStrictCheckCatchesAChangedKeyThatThisInstanceNeverLoaded() {
        List<SqlDatabase> shards = three(SqlDatabase::h2);
        try (SqlApp app = start(mapping("Keyed", shards).with("ringroute.strict-key-check=true"))) {
            app.update(B, "insert into note (id, tenant) values ('1', ?)", B);
            Mappings.Keyed moved = new Mappings.Keyed();
            moved.id = "1";
            moved.tenant = C;
            assertThatThrownBy(() -> app.inTransaction(() -> app.entities().merge(moved)))
                    .hasMessageContaining("cannot change");
            assertThat(counts(shards, "note")).containsExactly(0, 1, 0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "utf8mb4_general_ci", "utf8mb4_bin"})
    void aCollationThatJoinsKeysIsRefusedWithTheAlterThatMendsIt(String kind) {
        List<SqlDatabase> shards =
                three(() -> kind.startsWith("utf8") ? MariaDb.shared().newDatabase(kind) : newDatabase(kind));
        for (SqlDatabase shard : shards) {
            if (kind.equals("postgres")) {
                shard.direct()
                        .execute(
                                "create collation ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
            }
            String type = kind.equals("h2")
                    ? "varchar_ignorecase(255)"
                    : kind.equals("postgres") ? "varchar(255) collate ci" : "varchar(255)";
            shard.direct().execute("create table note (id varchar(255) primary key, tenant " + type + " not null)");
        }
        TestApp app = mapping("Keyed", shards).with("spring.jpa.hibernate.ddl-auto=none");
        Matcher alter = Pattern.compile("ALTER TABLE [^;]+").matcher(refusal(app));
        assertThat(alter.find()).isTrue();
        shards.forEach(shard -> shard.direct().execute(alter.group()));
        assertThatCode(() -> start(app).close()).doesNotThrowAnyException();
    }

    /** A cache provider that keeps nothing. */
    public static class EmptyCache extends RegionFactoryTemplate {
        private static final long serialVersionUID = 1L;

        private static DomainDataStorageAccess storage() {
            return (DomainDataStorageAccess) Proxy.newProxyInstance(
                    EmptyCache.class.getClassLoader(),
                    new Class<?>[] {DomainDataStorageAccess.class},
                    (proxy, method, arguments) -> null);
        }

        @Override
        protected DomainDataStorageAccess createDomainDataStorageAccess(
                DomainDataRegionConfig config, DomainDataRegionBuildingContext context) {
            return storage();
        }

        @Override
        protected StorageAccess createQueryResultsRegionStorageAccess(String name, SessionFactoryImplementor factory) {
            return storage();
        }

        @Override
        protected StorageAccess createTimestampsRegionStorageAccess(String name, SessionFactoryImplementor factory) {
            return storage();
        }

        @Override
        protected void prepareForUse(SessionFactoryOptions settings, Map<String, Object> values) {}

        @Override
        protected void releaseFromUse() {}
    }
}
