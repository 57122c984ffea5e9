package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.NO_JPA;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.sql.handwritten.Studio;
import io.ringroute.sql.handwritten.Studio.Film;
import io.ringroute.sql.handwritten.Studio.Films;
import io.ringroute.sql.handwritten.Studio.Frame;
import io.ringroute.sql.handwritten.Studio.Member;
import io.ringroute.sql.handwritten.Studio.Members;
import io.ringroute.sql.handwritten.Studio.Reel;
import io.ringroute.sql.handwritten.Studio.Reels;
import io.ringroute.sql.handwritten.Studio.Scene;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import javax.sql.DataSource;
import org.hibernate.Session;
import org.hibernate.query.sql.internal.NativeQueryImpl;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.util.function.ThrowingSupplier;

/** Hand-written SQL behind JPA and Spring Data JDBC, with the tenant filter on and {@code unkeyed=home}. */
@ExtendWith(OutputCaptureExtension.class)
class NativeSqlTest {

    private static final String NEIGHBOUR = TestApp.keyOn(1, 1);

    private static List<SqlDatabase> shards;
    private static SqlApp app;
    private static EntityManager entities;

    @BeforeAll
    static void start() {
        shards = three(() -> SqlDatabase.of("postgres"));
        shards.forEach(shard -> shard.direct().execute("""
                create table film (id bigint primary key, tenant varchar(40), budget int);
                create table scene (id bigint primary key, length int, film_id bigint references film (id));
                create table member (email varchar(40) primary key);
                create table reel (id bigint primary key, tenant varchar(40));
                create table frame (reel bigint references reel (id), number int);
                create table currency (code varchar(3));
                create table settings (tenant varchar(40), number int);
                create view feature as select * from film"""));
        app = SqlApp.start(TestApp.of(Studio.class)
                .sqlShards(shards)
                .with(
                        "ringroute.jdbc.confine=true",
                        "ringroute.jdbc.unkeyed=home",
                        "ringroute.jdbc.tables[0].name=settings",
                        "ringroute.jdbc.tables[0].key=tenant"));
        entities = app.entities();
        shards.forEach(shard -> shard.direct().update("insert into currency values ('EUR')"));
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void filmsOnEveryShard() {
        app.partitions().onEachShard(() -> app.jdbc().update("truncate film, scene, member, reel, frame"));
        app.jdbc().update("insert into film values (1, ?, 10), (2, ?, 20), (3, ?, 30), (4, ?, 5)", A, B, C, NEIGHBOUR);
        app.jdbc().update("insert into scene values (1, 1, 3), (2, 1, 1), (3, 1, 2), (4, 1, 3)");
    }

    private static <T> T in(String key, ThrowingSupplier<T> work) {
        return app.partitions().call(key, work);
    }

    private static Object single(String sql) {
        return entities.createNativeQuery(sql).getSingleResult();
    }

    @Test
    void aRowInsertedIntoAHomeTableFromAScopeIsSeenByJpa() {
        app.update(B, "insert into member values ('a@x')");
        assertThat(in(C, () -> entities.find(Member.class, "a@x"))).isNotNull();
        assertThat(in(C, () -> single("select count(*) from member"))).isEqualTo(1L);
    }

    @Test
    void aNativeQueryFindsItsTablesThroughSchemasQuotesAndViews() {
        for (String table : List.of("public.film", "\"film\"", "feature")) {
            String sql = "select count(*) from currency r, " + table + " k";
            assertThat(single(sql)).isEqualTo(4L);
            assertThat(in(B, () -> single(sql))).isEqualTo(1L);
        }
    }

    @Test
    void theKeyTiesAnEntityToADeclaredTable() {
        app.jdbc().update("insert into settings (tenant, number) values (?, 1), (?, 2), (?, 4)", B, C, NEIGHBOUR);
        String sql = "select sum(budget * number) from film join settings on settings.tenant = film.tenant";
        assertThat(single(sql)).isEqualTo(20L + 60 + 20);
        assertThat(in(B, () -> app.jdbc().update("update settings set number = number + 1")))
                .isOne();
        assertThat(in(B, () -> single(sql))).isEqualTo(40L);
    }

    @Test
    void repositoriesNeedNoKeyParameter() {
        Films films = app.bean(Films.class);
        assertThat(films.of(C)).extracting(film -> film.id).containsExactly(3L);
        assertThat(films.dearestFirst()).extracting(film -> film.id).containsExactly(3L, 2L, 1L, 4L);
        assertThat(in(B, films::dearestFirst)).extracting(film -> film.id).containsExactly(2L);
        assertThat(app.bean(Members.class).films()).isEqualTo(4);
        assertThat(app.bean(Members.class).touchFilms()).isEqualTo(4);
        assertThat(films.raiseAll()).isEqualTo(4);
        assertThat(in(B, films::raiseAll)).isOne();
        assertThatThrownBy(() -> app.inTransaction(films::raiseAll)).isInstanceOf(CrossShardException.class);
        assertThat(shards.get(1).direct().queryForList("select budget from film order by id", Integer.class))
                .containsExactly(22, 6);
    }

    @Test
    void anAggregatesChildrenComeFromItsOwnShard() {
        app.jdbc().update("insert into reel values (1, ?), (2, ?), (3, ?)", C, A, C);
        app.jdbc().update("insert into frame values (1, 10), (2, 20), (3, 30)");
        Reels reels = app.bean(Reels.class);
        Reel second = new Reel(2L, A, Set.of(new Frame(20)));
        assertThat(reels.of(A)).containsExactly(second);
        assertThat(reels.inOrder())
                .containsExactly(
                        new Reel(1L, C, Set.of(new Frame(10))), second, new Reel(3L, C, Set.of(new Frame(30))));
        assertThat(in(A, reels::inOrder)).containsExactly(second);
    }

    @Test
    void entitiesOfANativeQueryAreManagedOnTheirOwnShards() {
        app.inTransaction(() -> {
            List<Scene> scenes = entities.unwrap(Session.class)
                    .createNativeQuery("select * from scene order by id", Scene.class)
                    .getResultList();
            assertThat(scenes).extracting(scene -> scene.film.tenant).containsExactly(C, A, B, C);
            scenes.get(2).film.budget = 21;
            scenes.get(2).length = 9;
        });
        assertThat(shards.get(1)
                        .direct()
                        .queryForList("select budget + length from film f, scene where f.id = 2", Integer.class))
                .containsExactly(30);
        app.inTransaction(() -> app.bean(Films.class).of(C).get(0).budget = 31);
        assertThat(shards.get(2).direct().queryForObject("select budget from film", Integer.class))
                .isEqualTo(31);
    }

    @Test
    void twoShardsRowsWithOneIdAreNotTakenForOneEntity() {
        app.jdbc().update("insert into film values (1, ?, 7)", C);
        assertThatThrownBy(app.bean(Films.class)::dearestFirst).hasMessageContaining("same id");
    }

    @Test
    void sqlInsideARoutedCallSeesEveryShard() {
        List<Object> seen = new ArrayList<>();
        Film film = Film.of(5, B, 0);
        film.beforeSave = () -> {
            seen.add(app.jdbc().queryForObject("select count(*) from film", Long.class));
            seen.add(app.jdbc().queryForObject("select budget from film where tenant = ? and id = 2", Long.class, B));
        };
        app.inTransaction(() -> {
            entities.persist(film);
            entities.flush();
            seen.add(app.bean(Films.class).countAll());
            seen.add(app.partitions().acrossTenants(() -> single("select count(*) from film")));
        });
        assertThat(seen).containsExactly(4L, 20L, 5L, 5L);
        assertThat(app.bean(Films.class).countAll(B)).isEqualTo(2);

        Film raising = Film.of(6, B, 0);
        raising.beforeSave = () -> app.jdbc().update("update film set budget = 0");
        assertThatThrownBy(() -> app.inTransaction(() -> entities.persist(raising)))
                .isInstanceOf(CrossShardException.class);
    }

    @Test
    void aScopeSeesAndChangesItsOwnRowsOnly() throws SQLException {
        assertThat(app.jdbc().queryForList("select id from film where tenant = ?", Long.class, NEIGHBOUR))
                .containsExactly(4L);
        assertThat(in(B, () -> app.jdbc().queryForList("select id from film where tenant = ?", Long.class, C)))
                .isEmpty();
        assertThat(in(
                        NEIGHBOUR,
                        () -> entities.createNativeQuery("select count(*) from scene")
                                .unwrap(NativeQueryImpl.class)
                                .getSingleResult()))
                .isEqualTo(0L);
        assertThat(in(B, () -> app.jdbc().batchUpdate("update film set budget = 0", "delete from film where id = 4")))
                .containsExactly(1, 0);
        assertThat(
                        app.update(
                                B,
                                "merge into film f using (values (4), (2)) v (id) on f.id = v.id when matched then update set budget = 1"))
                .isOne();
        for (String sql : List.of(
                "insert into film values (9, '" + NEIGHBOUR + "', 0)",
                "insert into film values (9, null, 0)",
                "insert into film values (9, lower('" + NEIGHBOUR + "'), 0)",
                "update film set tenant = '" + NEIGHBOUR + "'",
                "insert into scene values (9, 1, 4)",
                "truncate film cascade",
                "call anything()",
                "drop table film")) {
            assertThatThrownBy(() -> app.update(B, sql)).as(sql).isInstanceOf(RoutingException.class);
        }
        assertThatThrownBy(() -> in(
                        B, () -> entities.createStoredProcedureQuery("anything").execute()))
                .isInstanceOf(ScopeViolationException.class);
        assertThat(shards.get(1).direct().queryForList("select budget from film order by id", Integer.class))
                .containsExactly(1, 5);

        try (Connection connection = app.bean(DataSource.class).getConnection();
                PreparedStatement raise = in(B, () -> connection.prepareStatement("update film set budget = ?"))) {
            raise.setInt(1, 8);
            assertThat(raise.executeUpdate())
                    .as("outside the scope that it was made in")
                    .isOne();
            for (String tenant : List.of(NEIGHBOUR, C)) {
                in(tenant, () -> {
                    raise.addBatch();
                    return tenant;
                });
            }
            assertThat(raise.executeBatch()).containsExactly(1, 1);
        }
        assertThat(counts(shards, "film where budget = 8")).containsExactly(0, 2, 1);
    }

    @Test
    void oneShardIsFilteredTooAndWarnsIfItIsNot(CapturedOutput output) {
        SqlDatabase only = SqlDatabase.h2();
        only.direct().execute("create table note (tenant varchar(9)); insert into note values ('a'), ('b')");
        TestApp settings = TestApp.of(Shop.class)
                .dataSource(only)
                .with(
                        NO_JPA,
                        "ringroute.tenant.header=X-Tenant",
                        "ringroute.jdbc.tables[0].name=note",
                        "ringroute.jdbc.tables[0].key=tenant");
        try (SqlApp one = SqlApp.start(settings.with("ringroute.jdbc.confine=true"))) {
            assertThat(one.query("a", "select count(*) from note", Integer.class))
                    .isOne();
            assertThatThrownBy(() -> one.jdbc().queryForList("select * from note where tenant = 'a'"))
                    .isInstanceOf(ScopeViolationException.class);
            assertThat(output).doesNotContain("ringroute.jdbc.confine=true");
        }
        try (SqlApp one = SqlApp.start(settings.with("ringroute.jdbc.confine=false"))) {
            assertThat(one.query("a", "select count(*) from note", Integer.class))
                    .isEqualTo(2);
            assertThat(one.jdbc().update("update note set tenant = 'c'")).isEqualTo(2);
            assertThat(output).contains("ringroute.jdbc.confine=true");
        }
    }
}
