package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.reference.ReferenceTables;
import io.ringroute.internal.jdbc.routing.Subject;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A reading's tables by where their rows are, and whatever else every execution would work out again. */
final class Tables {

    /** Functions whose answer depends on what the session did last. */
    private static final Set<String> OF_LAST_WRITE =
            Set.of("last_insert_id", "lastval", "currval", "identity", "scope_identity", "row_count");

    /** Functions that read no table and leave nothing behind, so that any shard can answer. Some are keywords. */
    private static final Pattern OF_ANY_SHARD = Pattern.compile(
            "@@.*|select|values|as|in|from|join|on|where|and|or|not|exists|union|all|any|array|row|lateral|with"
                    + "|cast|coalesce|nullif|lower|upper|concat|extract|count|sum|min|max|nextval"
                    + "|unnest|generate_series|string_to_array|string_to_table|json_table"
                    + "|jsonb?_(to_record(set)?|array_elements(_text)?|each(_text)?)"
                    + "|now|(current_|local|utc_|clock_)timestamp|version|(current_)?(database|schema)|current_setting|user"
                    + "|(random_|gen_random_)?uuid");

    final Reading reading;
    final Text asWritten;
    final Call call;
    final Subject subject;
    final SessionUse session;
    final IdCalls idCalls;
    final List<TableUse> spread;
    final List<TableUse> home;
    final List<TableUse> reference;
    final List<TableUse> undeclared;

    /** Those that each shard has its own of: declared so, temporary, or materialized views. */
    final List<TableUse> local;

    /** Whether the reading lists every table that the statement uses. */
    final boolean areKnown;

    /** Whether it writes reference rows, or locks those and no keyed ones. */
    final boolean changesReferences;

    /** Whether it is a select or a SET that uses no table of the application's. */
    final boolean hasNone;

    final boolean followsLastWrite;
    final boolean suitsAnyShard;
    final boolean mayChangeSchema;
    final boolean maySkipRows;

    /** Whether it may take a sequence's next value, and has no table that would place it. */
    final boolean mayDrawNumber;

    /** Whether it takes a sequence's next value. */
    final boolean drawsNumber;

    /** The number of rows after an insert's VALUES, if they go to a spread table; else 0. */
    final int listedRows;

    private Tables(Reading reading) {
        this.reading = reading;
        asWritten = new Text(reading.text());
        session = new SessionUse(reading);
        idCalls = IdCalls.in(reading);
        spread = where(TableUse::isSpread);
        home = where(use -> use.table().distribution() == Distribution.HOME);
        reference = where(use -> use.table().distribution() == Distribution.REFERENCE);
        undeclared = where(use -> use.table().isUndeclared());
        local = where(use -> use.table().distribution() == Distribution.LOCAL
                || (use.table().dataset() == null
                        && !use.table().isUndeclared()
                        && use.table().kind() != Relation.Kind.SYSTEM));
        StatementKind kind = reading.kind();
        areKnown = !Set.of(StatementKind.DDL, StatementKind.CALL, StatementKind.SESSION, StatementKind.UNREADABLE)
                .contains(kind);
        changesReferences = !ReferenceTables.writtenBy(reading).isEmpty()
                || (reading.locks()
                        && !reading.writes()
                        && !reference.isEmpty()
                        && reference.size() + home.size() == reading.tables().size());
        hasNone = (kind == StatementKind.SELECT || kind == StatementKind.SESSION)
                && reading.tables().stream().allMatch(use -> use.table().kind() == Relation.Kind.SYSTEM);
        boolean reads = areKnown && !reading.writes();
        followsLastWrite = reads && reading.functions().stream().anyMatch(Tables::followsLastWrite);
        suitsAnyShard = reads
                && (!reading.tables().isEmpty()
                        || reading.functions().stream().allMatch(OF_ANY_SHARD.asMatchPredicate()));
        mayChangeSchema = kind == StatementKind.DDL && !isOfTemporaryTable(reading.text());
        maySkipRows = reading.skipsRows();
        mayDrawNumber = reads
                && reading.tables().stream().allMatch(use -> use.table().kind() == Relation.Kind.SYSTEM)
                && reading.text().toLowerCase(Locale.ROOT).contains("next");
        drawsNumber = areKnown && drawsNumber(reading);
        listedRows = reading.newRows().stream().allMatch(row -> row.span() != null)
                ? reading.newRows().size()
                : 0;
        Relation main = Stream.concat(spread.stream(), reading.tables().stream())
                .map(TableUse::table)
                .findFirst()
                .orElse(null);
        Dataset dataset = main == null ? null : main.dataset();
        call = new Call(Store.JDBC, dataset, reads ? "query" : areKnown ? "update" : "execute", !reads, null);
        subject = Subject.table(main == null ? null : main.name());
    }

    static Tables of(Reading reading) {
        return reading.derived(Tables.class, Tables::new);
    }

    private List<TableUse> where(Predicate<TableUse> test) {
        return reading.tables().stream().filter(test).toList();
    }

    private static boolean drawsNumber(Reading reading) {
        return reading.text().toLowerCase(Locale.ROOT).contains("next")
                && Tokens.statementsOf(reading.text(), reading.syntax()).stream()
                        .anyMatch(tokens -> IntStream.range(0, tokens.size())
                                .anyMatch(i -> tokens.get(i).is("nextval") || tokens.are(i, "next", "value", "for")));
    }

    private static boolean followsLastWrite(String function) {
        return OF_LAST_WRITE.contains(function.startsWith("@@") ? function.substring(2) : function);
    }

    private static boolean isOfTemporaryTable(String ddl) {
        return Stream.of(ddl.strip().split("\\s+", 4))
                .limit(3)
                .anyMatch(word -> word.equalsIgnoreCase("temp") || word.equalsIgnoreCase("temporary"));
    }

    /** The table that says whether scopes limit this use, and by what kind of key. Null if its way to a key is unknown. */
    static @Nullable Dataset keyedDatasetOf(TableUse use) {
        Relation keyed = use.keyed();
        if (keyed == null && !use.table().paths().isEmpty()) {
            keyed = use.table().paths().get(0).keyed();
        }
        return keyed == null ? null : keyed.dataset();
    }
}
