package io.ringroute.internal.jdbc.text;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.key.KeyFilter;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.ClassUtils;

/** What is read from a text. The cases are in {@code readings.txt}, which explains their notation. */
class ReadingTest {

    private static Reading read(Engine engine, String sql) {
        return Reading.of(sql, new ShopCatalog(engine));
    }

    @Test
    void eachStatementIsReadAsListed() throws IOException {
        List<String> wrong = new ArrayList<>();
        List<Engine> engines = List.of();
        int cases = 0;
        for (String line : new ClassPathResource("sql/readings.txt")
                .getContentAsString(StandardCharsets.UTF_8)
                .lines()
                .toList()) {
            if (line.startsWith("[")) {
                engines = List.of(line.substring(1, line.length() - 1).split(" ")).stream()
                        .map(Engine::valueOf)
                        .toList();
            } else if (!line.isEmpty() && !line.startsWith("#")) {
                String[] sides = line.split(" +==> ", 2);
                for (Engine engine : engines) {
                    Reading reading = read(engine, sides[0].replace("<NL>", "\n"));
                    cases++;
                    if (!summary(reading).equals(sides[1])) {
                        wrong.add("\n" + engine + " " + line + " BUT " + summary(reading) + " "
                                + (reading.kind() == StatementKind.UNREADABLE ? reading.problem() : ""));
                    }
                }
            }
        }
        assertThat(cases).isGreaterThan(400);
        assertThat(String.join("", wrong)).isEmpty();
    }

    private static String summary(Reading reading) {
        Parameters parameters = index -> "p" + index;
        List<String> words = new ArrayList<>();
        if (reading.tables().isEmpty()) {
            words.add(reading.kind().name());
        }
        reading.tables().stream()
                .map(use -> use.table().name().toLowerCase(Locale.ROOT)
                        + (use.isWritten() ? "!" : "")
                        + (use.isSpread() ? "=" + keys(use.keys(parameters)) : ""))
                .sorted()
                .forEach(words::add);
        if (reading.isTied() && reading.tables().stream().anyMatch(TableUse::isSpread)) {
            words.add("tied");
        }
        if (reading.newRows().stream().anyMatch(NewRow::isCopied)) {
            words.add("copied");
        }
        reading.keyChanges(parameters).forEach(change -> words.add(change.kind().name()));
        if (reading.locks()) {
            words.add("locks");
        }
        return String.join(" ", words);
    }

    private static String keys(KeyFilter filter) {
        return filter.terms().stream()
                .map(term -> term.slots().isEmpty()
                        ? "*"
                        : new TreeMap<>(term.slots())
                                .values().stream()
                                        .map(texts -> String.join(",", new TreeSet<>(texts)))
                                        .collect(Collectors.joining("/")))
                .distinct()
                .sorted()
                .collect(Collectors.joining("|"));
    }

    @Test
    void anArrayGivesItsElementsAndAValueOfAnotherTypeGivesAnyKey() {
        TableUse use = read(Engine.POSTGRESQL, "select * from orders where tenant = any(?::text[])")
                .tables()
                .get(0);
        assertThat(keys(use.keys(index -> new String[] {"a", null, "b"}))).isEqualTo("a,b");
        assertThat(keys(use.keys(index -> new Object[] {"a", 7.5}))).isEqualTo("*");
        assertThat(keys(use.keys(index -> "{a,b}"))).isEqualTo("*");
        assertThat(keys(use.keys(Parameters.NONE))).isEqualTo("*");
    }

    @Test
    void assigningTheKeyThatTheConditionNamesChangesNothing() {
        Reading reading = read(Engine.MARIADB, "update orders set tenant = ?, n = 1 where id = 1 and tenant = ?");
        assertThat(reading.keyChanges(index -> "acme")).isEmpty();
        assertThat(reading.keyChanges(index -> index == 1 ? null : "acme")).hasSize(1);
        assertThat(reading.keyChanges(Parameters.NONE)).hasSize(1);
    }

    @Test
    void someRowsOfAnInsertKeepTheirParametersAndComments() {
        String sql =
                "insert into items values (?, ?, 1), /* ? */ (?, 7, '?') on conflict (id) do update set n = ? -- ?";
        Reading reading = read(Engine.POSTGRESQL, sql);
        NewRow first = reading.newRows().get(0);
        NewRow second = reading.newRows().get(1);
        Relation.Link link = first.table().paths().get(0).links().get(0);
        assertThat(first.link(link, index -> 10L * index)).containsExactly(20L);
        assertThat(second.link(link, Parameters.NONE)).containsExactly(7L);
        assertThat(first.link(link, Parameters.NONE)).isNull();
        assertThat(reading.skipsRows()).isTrue();

        Span kept = Objects.requireNonNull(second.span());
        assertThat(new Edits(reading.sql())
                        .replace(Objects.requireNonNull(first.span()).to(kept), kept)
                        .build())
                .isEqualTo(new Edits.Edited(
                        "insert into items values (?, 7, '?') on conflict (id) do update set n = ? -- ?",
                        List.of(3, 4)));
        assertThat(read(Engine.H2, "insert into orders values (1, 'a')").newRows())
                .extracting(NewRow::span)
                .containsExactly(new Span(26, 34));
    }

    /** In each text, the table stands between « and », and a WHERE would go at ¶. */
    @Test
    void placesAreThoseOfTheUsersOwnText() {
        for (String marked : List.of(
                "POSTGRESQL select $$'$$, E'\\'' from /* /* */ */ «only public.\"orders\" as o»¶ -- x\n order by 1",
                "POSTGRESQL select a is distinct from b from «orders» join colours c on c.n = next value for s¶ limit 1",
                "POSTGRESQL with x as (select 1) delete from «only orders o»¶ returning id",
                "POSTGRESQL update «orders o» set n = (select 1 limit 1), name = ?¶;",
                "POSTGRESQL select {fn now()} from «orders»¶ for update",
                "MARIADB select 1 from «orders partition (p) o force index for order by (i)»¶ lock in share mode",
                "MARIADB update «`orders`» set offset = 1, n = n + offset¶ order by id limit 1",
                "MARIADB delete from o using «orders o»¶")) {
            String[] parts = marked.split(" ", 2);
            String sql = parts[1].replaceAll("[«»¶]", "");
            Block block =
                    read(Engine.valueOf(parts[0]), sql).tree().top().branches().get(0);
            Span table = block.sql()
                    .span(Objects.requireNonNull(block.sources().get(0).item()));
            assertThat(new StringBuilder(sql)
                            .insert(block.whereOffset(), '¶')
                            .insert(table.end(), '»')
                            .insert(table.start(), '«'))
                    .hasToString(parts[1]);
        }
    }

    @Test
    void theRestOfAStatementIsNoted() {
        assertThat(read(Engine.MARIADB, "delete from orders limit 1").limitsRows())
                .isTrue();
        assertThat(read(Engine.MARIADB, "delete from orders where n = (select 1 limit 1)")
                        .limitsRows())
                .isFalse();
        assertThat(read(Engine.POSTGRESQL, "delete from orders returning id").returnsRows())
                .isTrue();
        assertThat(read(Engine.MARIADB, "select LAST_INSERT_ID(), @@session.x, @y, next value for s")
                        .functions())
                .containsExactlyInAnyOrder("last_insert_id", "@@x", "@y", "nextval");
        assertThat(read(Engine.POSTGRESQL, "copy public.\"orders\" to stdout; select 1 from nothing, big")
                        .mentions())
                .extracting(Relation::name)
                .containsExactly("orders", "big");
    }

    /** See the file {@code net/sf/jsqlparser/parser/JSqlParser.class} among the tests' resources. */
    @Test
    void springDataDoesNotFindJSqlParserHereEither() {
        assertThat(ClassUtils.isPresent("net.sf.jsqlparser.parser.JSqlParser", null))
                .isFalse();
    }

    @Test
    void noMangledStatementMakesTheReadingThrow() throws IOException {
        List<String[]> texts = new ClassPathResource("sql/readings.txt")
                .getContentAsString(StandardCharsets.UTF_8)
                .lines()
                .filter(line -> line.contains(" ==> ") && !line.startsWith("#") && !line.contains("endless"))
                .map(line -> line.substring(0, line.indexOf(" ==> ")).split(" |(?=[(),])|(?<=[(),])"))
                .toList();
        List<ShopCatalog> catalogs =
                Stream.of(Engine.values()).map(ShopCatalog::new).toList();
        Random random = new Random(1);
        int readable = 0;
        for (int i = 0; i < Integer.getInteger("reading.cases", 200) * 10; i++) {
            String[] words = texts.get(random.nextInt(texts.size())).clone();
            String[] other = texts.get(random.nextInt(texts.size()));
            words[random.nextInt(words.length)] = random.nextBoolean() ? "" : other[random.nextInt(other.length)];
            String sql = String.join(" ", words);
            try {
                Reading reading = Reading.of(sql, catalogs.get(random.nextInt(catalogs.size())));
                readable += summary(reading).equals("UNREADABLE") ? 0 : 1;
            } catch (RuntimeException fault) {
                throw new AssertionError(sql, fault);
            }
        }
        assertThat(readable).isGreaterThan(200);
    }

    @Test
    void aReasonGivesThePlaceWhereTheParserGaveUp() {
        assertThat(read(Engine.POSTGRESQL, "insert into orders (id, tenant) select 1, 'a' 7 from notes where n = 1")
                        .problem())
                .contains("near character 47 ", "quote it");
    }

    @Test
    void theParsersKeywordsCanNameTablesAndColumns() {
        List<String> wrong = new ArrayList<>();
        for (String word :
                "settings number sample final output errors returns import extend csv prior pivot semi minus unknown prewhere preferring current precision force window full only"
                        .split(" ", -1)) {
            ShopCatalog catalog =
                    new ShopCatalog(word.matches("window|full|only") ? Engine.MARIADB : Engine.POSTGRESQL);
            catalog.table(word, "tenant " + word, "tenant", "tenant", List.of());
            for (String form : List.of(
                    "select #, max(#) from # where # = 1 and tenant = ? group by # order by #",
                    "select * from # where tenant = ?",
                    "select # from orders, # where #.tenant = ?",
                    "update # set # = # + 1 where tenant = ?",
                    "insert into # (tenant, #) values (?, 1)")) {
                String sql = form.replace("#", word);
                if (!summary(Reading.of(sql, catalog)).replace("!", "").contains(word + "=p1")) {
                    wrong.add(sql);
                }
            }
        }
        assertThat(wrong).isEmpty();
    }

    @Test
    void noReasonQuotesTheText() {
        for (String sql : List.of(
                "select 'secret' 4711 from from",
                "select 'secret",
                "secret 4711",
                "select 4711secret",
                "select {secret 4711}",
                "select * from orders where tenant = = 'secret'")) {
            assertThat(read(Engine.POSTGRESQL, sql).problem()).doesNotContain("secret", "4711");
        }
    }
}
