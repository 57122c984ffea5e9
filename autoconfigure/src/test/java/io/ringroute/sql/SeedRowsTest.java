package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.refusal;
import static io.ringroute.sql.SqlApp.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionKey;
import io.ringroute.sql.mappings.Mappings;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.data.annotation.Id;
import org.springframework.data.relational.RelationalManagedTypes;

/** Rows of a partitioned table that come from a schema tool, which runs on every shard. */
class SeedRowsTest {

    private static final String TABLES = """
            create table note (id varchar(255) primary key, tenant varchar(255));
            create table colour (name varchar(80) primary key);
            """;
    private static final String REFERENCE = """
            -- insert into note values ('in a comment', 'x');
            insert into colour values ('red; insert into note values (1)');
            """;
    private static final String SEED = "INSERT INTO Note(id, tenant) VALUES ('1', 'acme');\n";

    @TempDir
    Path folder;

    private final List<SqlDatabase> shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());

    private TestApp notes(List<SqlDatabase> listed) {
        return TestApp.of(Mappings.class).sqlShards(listed).with("entity=Keyed", "spring.jpa.hibernate.ddl-auto=none");
    }

    private String write(String name, String text) throws IOException {
        return "file:" + Files.writeString(folder.resolve(name), text);
    }

    /** Writes the tool's files, and gives the settings that have it run them. */
    private String[] tool(String tool, String seed) throws IOException {
        return switch (tool) {
            case "data.sql" ->
                new String[] {
                    "spring.sql.init.schema-locations=" + write("schema.sql", TABLES),
                    "spring.sql.init.data-locations=" + write("data.sql", REFERENCE + seed)
                };
            case "flyway" -> {
                write("V1__notes.sql", TABLES + REFERENCE + seed);
                yield new String[] {"spring.flyway.enabled=true", "spring.flyway.locations=filesystem:" + folder};
            }
            case "liquibase" ->
                new String[] {
                    "spring.liquibase.enabled=true",
                    "spring.liquibase.analytics-enabled=false",
                    "spring.liquibase.change-log="
                            + write(
                                    "log.sql",
                                    "--liquibase formatted sql\n--changeset shop:1\n" + TABLES + "--changeset shop:2\n"
                                            + "insert into colour values ('red');\n" + seed)
                };
            default ->
                new String[] {
                    "spring.jpa.hibernate.ddl-auto=create",
                    "spring.jpa.properties.jakarta.persistence.sql-load-script-source="
                            + write(
                                    "import.sql",
                                    "create table if not exists colour (name varchar(80) primary key);\nmerge into colour values ('red');\n"
                                            + seed)
                };
        };
    }

    @ParameterizedTest
    @ValueSource(strings = {"data.sql", "flyway", "liquibase", "import.sql"})
    void theRefusalComesBeforeTheRowsAndTheMendedScriptStarts(String tool) throws IOException {
        assertThat(refusal(notes(shards).with(tool(tool, SEED))))
                .contains("inserts rows into 'Note'", "through a repository");
        assertThat(counts(shards.subList(1, 2), "information_schema.tables where table_name = 'NOTE'"))
                .containsExactly(0);

        start(notes(shards).with(tool(tool, ""))).close();
        assertThat(counts(shards, "note")).containsExactly(0, 0);
        assertThat(counts(shards, "colour")).containsExactly(1, 1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/* /* nested */ ' */ merge into public . Note key (id) values ('1', 'acme')",
                "select $$'$$, ${odd}, 1x; with x as (select 1) insert into ${schema}.Note as n values ('1', 'acme')"
            })
    void anInsertIsFoundBehindWhatOnlyTheServerOrTheToolCanRead(String seed) throws IOException {
        assertThat(refusal(notes(shards).with(tool("data.sql", seed)))).contains("data.sql inserts rows into", "Note'");
    }

    record Note(@Id String id, @PartitionKey String tenant) {}

    @EnableAutoConfiguration
    static class Aggregates {
        @Bean
        RelationalManagedTypes notes() {
            return RelationalManagedTypes.from(Note.class);
        }
    }

    @Test
    void theTableOfASpringDataJdbcAggregateIsKnownInTime() throws IOException {
        assertThat(refusal(TestApp.of(Aggregates.class)
                        .sqlShards(shards)
                        .with(SqlApp.NO_JPA, "spring.data.jdbc.repositories.enabled=false")
                        .with(tool("data.sql", SEED))))
                .contains("data.sql inserts rows into 'Note'");
    }

    @Test
    void aNewShardThatRunsAnOldMigrationDoesNotKeepItsRows() throws IOException {
        String[] flyway = tool("flyway", SEED);
        start(notes(shards.subList(0, 1)).with(flyway)).close();
        assertThat(refusal(notes(shards).with(flyway))).contains("The new shard 's1' has rows", "'note'");
        assertThat(refusal(notes(shards).with(flyway))).contains("The new shard 's1' has rows");

        shards.get(1).direct().execute("delete from note");
        start(notes(shards).with(flyway)).close();
        assertThat(counts(shards, "note")).containsExactly(1, 0);
    }

    @Test
    void aNewShardMayHoldReferenceRowsAndNothingElse() {
        shards.forEach(shard -> shard.direct().execute(TABLES + REFERENCE + SEED));
        start(notes(shards.subList(0, 1))).close();
        shards.get(1).direct().execute("create table payslip as select 1 as id");
        assertThat(refusal(notes(shards))).contains("already holds data in [PAYSLIP, note]");

        shards.get(1).direct().execute("drop table payslip; delete from note");
        start(notes(shards)).close();
    }
}
