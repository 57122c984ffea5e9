package io.ringroute.internal.jdbc.text;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The cache, and the limits on what is read. */
class ReadingLimitsTest {

    private static final String WHERE = "select * from orders where ";

    private final ShopCatalog catalog = new ShopCatalog(Engine.POSTGRESQL);

    @Test
    void aTextIsReadOnceForEachVersionOfTheCatalog() {
        Readings readings = new Readings(catalog);
        for (String sql : List.of(WHERE + "tenant = ?", "no SQL")) {
            Reading first = readings.of(sql);
            assertThat(readings.of(String.valueOf(sql.toCharArray()))).isSameAs(first);
            catalog.schemaChanged();
            assertThat(readings.of(sql)).isNotSameAs(first).isSameAs(readings.of(sql));
        }
    }

    @Test
    void inlinedLiteralsDoNotPushOutWhatIsUsedAgain() {
        Readings readings = new Readings(catalog, 100_000);
        List<Reading> hot = IntStream.range(0, 20)
                .mapToObj(i -> readings.of(WHERE + "tenant = ? and n = " + i))
                .toList();
        hot.forEach(reading -> readings.of(reading.text()));
        Reading once = readings.of(WHERE + "id = -1");
        IntStream.range(0, 1000).parallel().forEach(i -> readings.of(WHERE + "id = " + i));

        assertThat(readings.weight()).isBetween(90_000L, 100_000L);
        assertThat(hot)
                .allSatisfy(reading -> assertThat(readings.of(reading.text())).isSameAs(reading));
        assertThat(readings.of(once.text())).isNotSameAs(once);
    }

    @Test
    void whatIsNoLongerUsedMakesRoom() {
        Readings readings = new Readings(catalog, 100_000);
        Reading old = readings.of(WHERE + "id = -1");
        readings.of(old.text());
        for (int i = 0; i < 300; i++) {
            assertThat(readings.of(WHERE + "id = " + i)).isSameAs(readings.of(WHERE + "id = " + i));
        }
        assertThat(readings.weight()).isLessThanOrEqualTo(100_000);
        assertThat(readings.of(old.text())).isNotSameAs(old);
    }

    @Test
    void whatOrmsGenerateIsRead() {
        assertThat(keysOf(WHERE + "tenant in (?" + ", ?".repeat(29_999) + ")")).isEqualTo(30_000);
        assertThat(keysOf("insert into orders values (?, ?, ?, ?)" + ", (?, ?, ?, ?)".repeat(999)))
                .isEqualTo(1000);
        assertThat(keysOf(WHERE + "tenant = ?" + " or (tenant = ? and id = ?)".repeat(4999)))
                .isEqualTo(5000);
        assertThat(keysOf(WHERE + "(".repeat(Tokens.MAX_DEPTH) + "tenant = ?"
                        + " or tenant = ?)".repeat(Tokens.MAX_DEPTH)))
                .isEqualTo(Tokens.MAX_DEPTH + 1);
        assertThat(keysOf(WHERE + "tenant = ? and n = 1" + " + n".repeat(5000))).isEqualTo(1);
        assertThat(keysOf("select 1 from orders t0"
                        + IntStream.range(1, 61)
                                .mapToObj(i -> " join orders t" + i + " on t" + i + ".tenant = t" + (i - 1) + ".tenant")
                                .collect(Collectors.joining())
                        + " where t60.tenant = ?"))
                .isEqualTo(1);
    }

    private int keysOf(String sql) {
        Reading reading = Reading.of(sql, catalog);
        assertThat(reading.tables()).as(reading::problem).isNotEmpty();
        return reading.tables().get(0).keys(index -> "p" + index).terms().stream()
                .mapToInt(term -> term.slots().get(0).size())
                .sum();
    }

    @Test
    void whatIsPastALimitIsUnreadable() {
        assertThat(problemOf("select '" + "x".repeat(Tokens.MAX_LENGTH) + "'")).contains("4000000 characters");
        assertThat(problemOf("select 1" + ",1".repeat(Tokens.MAX_TOKENS / 2))).contains("500000 tokens");
        assertThat(problemOf("select " + "(".repeat(100_000))).contains("more than 200 deep");
        assertThat(problemOf("select " + "case when ".repeat(1000))).contains("more than 200 deep");
        assertThat(problemOf("select a" + ".a".repeat(20_000))).contains("too long to parse");
        assertThat(problemOf("select substring(a" + " || a".repeat(20_000) + ")"))
                .contains("too long to parse");
        assertThat(problemOf("select a" + " ? b".repeat(20_000))).contains("too long to parse");
        assertThat(problemOf("with x0 as (select tenant from orders)"
                        + IntStream.range(1, 40)
                                .mapToObj(i -> ", x" + i + " as (table x" + (i - 1) + " union table x" + (i - 1) + ")")
                                .collect(Collectors.joining())
                        + " select * from x39 join notes using (tenant)"))
                .contains("too many ways");
    }

    private String problemOf(String sql) {
        return Reading.of(sql, catalog).problem();
    }

    @Test
    void aSmallStackIsNoErrorAndIsNotHeldAgainstTheText() throws Exception {
        Readings readings = new Readings(catalog);
        String deep = WHERE + "id in (select id from orders where ".repeat(100) + "true" + ")".repeat(100);
        Reading.of(deep, catalog); // Loads the classes, which must not fail for want of stack.
        FutureTask<Reading> cramped = new FutureTask<>(() -> atTheEndOfTheStack(readings, deep));
        new Thread(null, cramped, "cramped", 256 << 10).start();
        assertThat(cramped.get().problem()).contains("stack");
        assertThat(readings.of(deep).tables()).hasSize(101);
    }

    @SuppressWarnings("InfiniteRecursion") // The stack ends it.
    private static Reading atTheEndOfTheStack(Readings readings, String sql) {
        try {
            return atTheEndOfTheStack(readings, sql);
        } catch (StackOverflowError full) {
            return readings.of(sql);
        }
    }
}
