package io.ringroute.mybatis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.ScopeViolationException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Many;
import org.apache.ibatis.annotations.Result;
import org.apache.ibatis.annotations.ResultMap;
import org.apache.ibatis.annotations.Results;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.cursor.Cursor;
import org.apache.ibatis.executor.Executor;
import org.apache.ibatis.mapping.FetchType;
import org.apache.ibatis.mapping.MappedStatement;
import org.apache.ibatis.plugin.Interceptor;
import org.apache.ibatis.plugin.Intercepts;
import org.apache.ibatis.plugin.Invocation;
import org.apache.ibatis.plugin.Signature;
import org.apache.ibatis.session.ExecutorType;
import org.apache.ibatis.session.ResultHandler;
import org.apache.ibatis.session.RowBounds;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.mybatis.spring.SqlSessionFactoryBean;
import org.mybatis.spring.SqlSessionTemplate;
import org.mybatis.spring.mapper.MapperFactoryBean;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** No statement here names a tenant, so two scopes send the same text with the same arguments. */
class MyBatisTest {

    static final String A = TestApp.keyOn(0, 0);
    static final String B = TestApp.keyOn(1, 0);
    static final String C = TestApp.keyOn(2, 0);

    public static class Folder implements Serializable {
        private static final long serialVersionUID = 1L;
        int id;
        List<String> texts;

        public List<String> getTexts() {
            return texts;
        }
    }

    interface Counting {
        @Select("select count(*) from note")
        int count(@PartitionKey String tenant);
    }

    interface Notes extends Counting {

        @Select("select text from note where folder = #{folder} order by text")
        List<String> texts(int folder);

        @Transactional(readOnly = true)
        @Select("select text from note order by text")
        List<String> textsOf(@PartitionKey String tenant);

        @Select("select id from folder")
        @Results(id = "eager", value = @Result(property = "texts", column = "id", many = @Many(select = CACHED_TEXTS)))
        Folder folder();

        @Select("select id from folder")
        @Result(property = "texts", column = "id", many = @Many(select = CACHED_TEXTS, fetchType = FetchType.LAZY))
        Folder lazyFolder(@PartitionKey String tenant);

        @Select("select id from folder")
        @ResultMap("eager")
        Cursor<Folder> folders(@PartitionKey String tenant);

        @Insert("insert into note (tenant, folder, text) values (#{tenant}, 1, #{text})")
        int add(@PartitionKey String tenant, String text);

        @Update("update note set text = concat(text, '!')")
        int stress(@PartitionKey String tenant);
    }

    static final String CACHED_TEXTS = "io.ringroute.mybatis.MyBatisTest$CachedNotes.texts";

    @CacheNamespace
    interface CachedNotes {

        @Select("select text from note where folder = #{folder} order by text")
        List<String> texts(int folder);

        @Update("update note set text = #{text}")
        int rewrite(@PartitionKey String tenant, String text);
    }

    @Intercepts(
            @Signature(
                    type = Executor.class,
                    method = "query",
                    args = {MappedStatement.class, Object.class, RowBounds.class, ResultHandler.class}))
    static class OwnPlugin implements Interceptor {
        final List<String> seen = new CopyOnWriteArrayList<>();

        @Override
        public Object intercept(Invocation call) throws Throwable {
            seen.add(((MappedStatement) call.getArgs()[0]).getId());
            return call.proceed();
        }
    }

    @EnableAutoConfiguration(
            exclude = {
                HibernateJpaAutoConfiguration.class,
                DataJpaRepositoriesAutoConfiguration.class,
                MongoAutoConfiguration.class
            })
    static class App {

        @Bean
        OwnPlugin ownPlugin() {
            return new OwnPlugin();
        }

        @Bean
        SqlSessionFactoryBean sessions(DataSource dataSource, OwnPlugin plugin) {
            SqlSessionFactoryBean sessions = new SqlSessionFactoryBean();
            sessions.setDataSource(dataSource);
            sessions.setPlugins(plugin);
            return sessions;
        }

        @Bean
        MapperFactoryBean<CachedNotes> cachedNotes(SqlSessionFactory sessions) {
            return mapper(CachedNotes.class, sessions);
        }

        @Bean
        MapperFactoryBean<Notes> notes(SqlSessionFactory sessions) {
            return mapper(Notes.class, sessions);
        }

        private static <T> MapperFactoryBean<T> mapper(Class<T> type, SqlSessionFactory sessions) {
            MapperFactoryBean<T> mapper = new MapperFactoryBean<>(type);
            mapper.setSqlSessionFactory(sessions);
            return mapper;
        }
    }

    static List<SqlDatabase> shards;
    static ConfigurableApplicationContext app;
    static Partitions partitions;
    static SqlSessionFactory sessions;
    static Notes notes;
    static CachedNotes cached;

    @BeforeAll
    static void start() {
        shards = Stream.generate(() -> SqlDatabase.of("postgres")).limit(3).toList();
        shards.forEach(shard -> shard.direct().execute("""
                create table folder (tenant text, id int, primary key (tenant, id));
                create table note (tenant text, folder int, text text, primary key (tenant, text))"""));
        app = TestApp.of(App.class)
                .sqlShards(shards)
                .with(
                        "ringroute.jdbc.confine=true",
                        "ringroute.jdbc.tables[0].name=folder",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=note",
                        "ringroute.jdbc.tables[1].key=tenant")
                .start();
        partitions = app.getBean(Partitions.class);
        sessions = app.getBean(SqlSessionFactory.class);
        notes = app.getBean(Notes.class);
        cached = app.getBean(CachedNotes.class);
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void fill() {
        for (int i = 0; i < 3; i++) {
            shards.get(i)
                    .direct()
                    .execute(
                            "truncate folder, note; insert into folder values ('%1$s', 1); insert into note values ('%1$s', 1, '%2$s')"
                                    .formatted(TestApp.keyOn(i, 0), "abc".charAt(i)));
        }
        sessions.getConfiguration().getCache(CachedNotes.class.getName()).clear();
    }

    private static List<String> stored(int shard) {
        return shards.get(shard).direct().queryForList("select text from note order by text", String.class);
    }

    @Test
    void aMappersKeyParameterOpensTheScope() {
        notes.add(B, "b2");

        assertThat(stored(1)).containsExactly("b", "b2");
        assertThat(notes.count(A)).isEqualTo(1);
        assertThat(notes.count(B)).isEqualTo(2);
        assertThat(notes.textsOf(C)).containsExactly("c");
        assertThatThrownBy(() -> partitions.call(A, () -> notes.count(B))).isInstanceOf(ScopeViolationException.class);
    }

    @ParameterizedTest
    @EnumSource
    void aSessionKeepsEachScopesAnswersApart(ExecutorType executor) {
        try (SqlSession session = sessions.openSession(executor)) {
            Notes mapper = session.getMapper(Notes.class);
            List<String> first = partitions.call(A, () -> mapper.texts(1));

            assertThat(first).containsExactly("a");
            assertThat(partitions.call(B, () -> mapper.texts(1))).containsExactly("b");
            assertThat(partitions.onEachShard(() -> mapper.texts(1)))
                    .isEqualTo(Map.of("s0", List.of("a"), "s1", List.of("b"), "s2", List.of("c")));
            assertThat(partitions.acrossTenants(() -> mapper.texts(1))).containsExactly("a", "b", "c");
            assertThat(partitions.call(A, () -> mapper.texts(1)))
                    .as("still cached")
                    .isSameAs(first);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aTransactionKeepsNeighboursOnOneShardApart(ExecutorType executor) {
        String neighbour = TestApp.keyOn(1, 1);
        Notes mapper = new SqlSessionTemplate(sessions, executor).getMapper(Notes.class);

        app.getBean(TransactionTemplate.class).executeWithoutResult(status -> {
            partitions.run(neighbour, () -> mapper.add(neighbour, "n"));
            Stream.of(B, neighbour, neighbour).forEach(tenant -> partitions.run(tenant, () -> mapper.stress(tenant)));
            assertThat(partitions.call(B, () -> mapper.texts(1))).containsExactly("b!");
            assertThat(partitions.call(neighbour, () -> mapper.texts(1))).containsExactly("n!!");
        });

        assertThat(stored(1)).containsExactly("b!", "n!!");
    }

    @Test
    void theSecondLevelCacheKeepsEachScopesAnswersApart() {
        assertThat(partitions.call(A, () -> cached.texts(1))).containsExactly("a");
        assertThat(partitions.call(B, () -> cached.texts(1))).containsExactly("b");
        assertThat(partitions.onShard("s2", () -> cached.texts(1))).containsExactly("c");
        assertThat(partitions.onShard("s1", () -> cached.texts(1))).containsExactly("b");

        assertThat(partitions.acrossTenants(() -> cached.texts(1))).containsExactly("a", "b", "c");

        shards.get(0).direct().update("update note set text = 'unseen'");
        assertThat(partitions.call(A, () -> cached.texts(1))).as("still cached").containsExactly("a");

        cached.rewrite(B, "new");
        assertThat(partitions.onShard("s1", () -> cached.texts(1))).containsExactly("new");
    }

    @Test
    void aNestedSelectIsCachedForItsScope() {
        assertThat(partitions.call(A, notes::folder).texts).containsExactly("a");
        assertThat(partitions.call(B, notes::folder).texts).containsExactly("b");
        try (SqlSession session = sessions.openSession()) {
            Notes mapper = session.getMapper(Notes.class);
            assertThat(partitions.call(C, mapper::folder).texts).containsExactly("c");
            assertThat(partitions.call(A, mapper::folder).texts).containsExactly("a");
        }
    }

    @Test
    void aLazyLoadRunsInTheScopeThatReadItsOwner() {
        Folder ofA = notes.lazyFolder(A);
        Folder ofC = notes.lazyFolder(C);
        assertThat(ofA.texts).as("not loaded yet").isNull();

        assertThat(partitions.call(B, ofA::getTexts)).containsExactly("a");
        assertThat(CompletableFuture.supplyAsync(ofC::getTexts).join()).containsExactly("c");
        assertThat(partitions.call(B, () -> cached.texts(1))).containsExactly("b");
    }

    @Test
    void aCursorMapsItsRowsInTheScopeThatOpenedIt() {
        try (SqlSession session = sessions.openSession()) {
            Cursor<Folder> folders =
                    partitions.call(B, () -> session.getMapper(Notes.class).folders(B));
            List<String> texts = new ArrayList<>();

            partitions.run(C, () -> folders.forEach(folder -> texts.addAll(folder.texts)));

            assertThat(texts).containsExactly("b");
        }
    }

    @Test
    void aBatchIsSentInTheScopeOfEachUpdate() {
        try (SqlSession session = sessions.openSession(ExecutorType.BATCH)) {
            Notes mapper = session.getMapper(Notes.class);
            Stream.of(B, B, C).forEach(tenant -> partitions.run(tenant, () -> mapper.stress(tenant)));

            assertThat(partitions.call(A, session::flushStatements).stream()
                            .flatMapToInt(result -> Arrays.stream(result.getUpdateCounts())))
                    .containsExactly(1, 1, 1);

            partitions.run(C, () -> mapper.stress(C));
            session.commit();
        }
        assertThat(List.of(stored(0), stored(1), stored(2)))
                .containsExactly(List.of("a"), List.of("b!!"), List.of("c!!"));
    }

    @Test
    void aBatchThatWasSentEarlyRollsBackWithItsTransaction() {
        String neighbour = TestApp.keyOn(1, 1);
        Notes batched = new SqlSessionTemplate(sessions, ExecutorType.BATCH).getMapper(Notes.class);

        app.getBean(TransactionTemplate.class).executeWithoutResult(status -> {
            partitions.run(B, () -> batched.add(B, "first"));
            partitions.run(neighbour, () -> batched.add(neighbour, "second"));
            assertThat(partitions.onShard("s1", () -> batched.texts(1))).containsExactly("b", "first", "second");
            status.setRollbackOnly();
        });

        assertThat(stored(1)).containsExactly("b");
    }

    @Test
    void theApplicationsOwnPluginStillSeesEachQuery() {
        List<String> seen = app.getBean(OwnPlugin.class).seen;
        seen.clear();

        notes.textsOf(A);

        assertThat(seen).containsExactly(Notes.class.getName() + ".textsOf");
    }
}
