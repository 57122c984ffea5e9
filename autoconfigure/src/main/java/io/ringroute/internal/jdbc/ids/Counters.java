package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.key.SetupException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Which counters are leased, for one version of the schema: those that fill a column of a keyed table or its child, and
 * the sequences that no column is known to draw from. A counter that fills only other tables is left to the server.
 */
public final class Counters {

    /**
     * The generator of an entity's id.
     *
     * @param max the largest id that the property holds, or 0 if the property is no number
     * @param spread whether the entity's rows are divided between the shards
     */
    public record Mapped(GeneratedIds ids, long max, boolean spread) {}

    /**
     * A column that holds leased ids.
     *
     * @param name in the form that the catalog gives
     * @param automatic false if only an entity's generator fills it, and the server does not
     */
    public record Filled(String name, NumberedColumn column, Counter counter, boolean automatic) {

        /** Whether it is what MySQL reports as the generated key. */
        public boolean isIdentity() {
            return automatic && column.sequence() == null;
        }
    }

    private static final String OWN_RANGES =
            " Or give each shard a range of its own, and set ringroute.jdbc.disjoint-ids=true.";

    private static final class Draft {
        final Set<GeneratedIds> columns = new LinkedHashSet<>();
        final Set<GeneratedIds> indexed = new LinkedHashSet<>();
        long max = Long.MAX_VALUE;
        long step = 1;
        boolean spread;
        boolean mapped;
        boolean loose;
        boolean cycles;
    }

    private final ServerCounters server;
    private final Set<String> leftToServer = new HashSet<>();
    private final Map<String, Counter> byName = new TreeMap<>();
    private final Map<String, String> aliases = new HashMap<>();
    private final Map<String, List<Filled>> byTable = new HashMap<>();
    private final Map<String, Counter> byColumn = new HashMap<>();

    /** The tables that each sequence which is not leased numbers, by a pattern that finds a call of it. */
    private final Map<Pattern, Relation> unleased = new LinkedHashMap<>();

    final List<Counter> ofColumns = new ArrayList<>();
    final List<SetupException> mistakes = new ArrayList<>();
    final List<String> warnings = new ArrayList<>();

    /** @param wasLeased whether the ledger has a counter of that name */
    Counters(ServerCounters server, Collection<Mapped> mapped, SqlCatalog catalog, Predicate<String> wasLeased) {
        this.server = server;
        Map<String, Draft> drafts = new TreeMap<>();
        Map<NumberedColumn, Relation> tables = new HashMap<>();
        // An entity's generator also stands in for its column's own counter, so that both ways to insert share one.
        for (Mapped entity : mapped) {
            if (!(entity.ids().source() instanceof GeneratedIds.Identity) && entity.spread()) {
                columnOf(entity.ids())
                        .ifPresent(column -> aliases.put(Counter.nameOf(idsOf(column)), Counter.nameOf(entity.ids())));
            }
        }
        for (NumberedColumn column : server.columns()) {
            Relation table = catalog.find(column.table());
            if (table.kind() == Relation.Kind.TABLE) {
                tables.put(column, table);
                Draft draft = drafts.computeIfAbsent(nameOf(idsOf(column)), name -> new Draft());
                Distribution distribution = table.distribution();
                draft.spread |= distribution != null && distribution.isSpread();
                draft.max = Math.min(draft.max, column.max());
                draft.columns.add(column.isPlain() ? idsOf(column) : new GeneratedIds("", "", "", column.source()));
                if (column.isPlain() && table.uniqueIndexes().contains(Set.of(nameOf(column, catalog)))) {
                    draft.indexed.add(idsOf(column));
                }
            }
        }
        mapped.forEach(entity -> add(entity, catalog, drafts));
        for (ServerCounters.Sequence sequence : server.sequences()) {
            GeneratedIds ids = new GeneratedIds("", "", "", new GeneratedIds.Sequence(sequence.name(), false));
            Draft draft = drafts.computeIfAbsent(nameOf(ids), name -> new Draft());
            // Spring Batch takes the highest id for the latest.
            if (draft.columns.isEmpty() && !Counter.bare(sequence.name()).matches("batch_(job|step)\\w*_seq")) {
                draft.loose = true;
                draft.columns.add(ids);
            }
            draft.step = Math.max(draft.step, sequence.step());
            draft.max = sequence.step() < 0 ? draft.max : Math.min(draft.max, sequence.max());
            draft.cycles |= sequence.cycles();
        }
        drafts.forEach((name, draft) -> {
            // A sequence that cycles repeats its numbers on one database too.
            if ((draft.spread || draft.loose) && (draft.mapped || !draft.cycles)) {
                lease(name, draft, wasLeased);
            }
        });
        tables.forEach((column, table) -> {
            Counter counter = byName.get(nameOf(idsOf(column)));
            if (counter != null && !isOnEachShard(table)) {
                byTable.computeIfAbsent(table.name(), name -> new ArrayList<>())
                        .add(new Filled(nameOf(column, catalog), column, counter, true));
                byColumn.put(keyOf(column.tableSql(), column.column()), counter);
            } else {
                leftToServer.add(table.name());
                noteUnleased(idsOf(column), table);
            }
        });
        mapped.forEach(entity -> watch(entity, catalog));
        mapped.forEach(entity -> noteUnleased(entity.ids(), tableOf(entity.ids(), catalog)));
    }

    private void noteUnleased(GeneratedIds ids, Relation table) {
        if (ids.source() instanceof GeneratedIds.Sequence sequence && !byName.containsKey(nameOf(ids))) {
            String name = "(\\w+\\.)?" + Pattern.quote(Counter.bare(sequence.name())) + "\\b";
            String ofColumn =
                    "pg_get_serial_sequence\\s*\\(\\s*'(\\w+\\.)?" + Pattern.quote(Counter.bare(ids.table())) + "'";
            unleased.put(
                    Pattern.compile("(nextval\\s*\\(\\s*'?|next\\s+value\\s+for\\s+)(" + name + "|" + ofColumn + ")|\\b"
                            + name + "\\.nextval"),
                    table);
        }
    }

    /** The tables whose own sequences the SQL draws from, of those that the server numbers. */
    List<Relation> numberedBy(String sql) {
        String text = Table.unquoted(sql).toLowerCase(Locale.ROOT);
        return unleased.entrySet().stream()
                .filter(each -> each.getKey().matcher(text).find())
                .map(Map.Entry::getValue)
                .toList();
    }

    /** Hand-written SQL may assign an id in a column that only the entity's generator fills. */
    private void watch(Mapped entity, SqlCatalog catalog) {
        GeneratedIds ids = entity.ids();
        Counter counter = of(ids);
        if (counter == null
                || !entity.spread()
                || entity.max() == 0
                || columnOf(ids).isPresent()) {
            return;
        }
        Relation table = tableOf(ids, catalog);
        NumberedColumn column =
                new NumberedColumn(List.of(ids.table()), ids.column(), null, "", "", entity.max(), false, false, false);
        Filled filled = new Filled(nameOf(column, catalog), column, counter, false);
        if (table.kind() == Relation.Kind.TABLE
                && of(table).stream().noneMatch(other -> other.name().equals(filled.name()))) {
            byTable.computeIfAbsent(table.name(), name -> new ArrayList<>()).add(filled);
        }
    }

    /** The root of a hierarchy with a table for each class has a query in place of a table. */
    private static Relation tableOf(GeneratedIds ids, SqlCatalog catalog) {
        return ids.table().startsWith("(")
                ? Relation.of(Relation.Kind.MISSING, "")
                : catalog.find(List.of(ids.table().split("\\.")));
    }

    private void add(Mapped entity, SqlCatalog catalog, Map<String, Draft> drafts) {
        Optional<NumberedColumn> column = columnOf(entity.ids());
        boolean own = entity.ids().source() instanceof GeneratedIds.Identity;
        if (server.engine() == Engine.SQL_SERVER || server.engine() == Engine.OTHER || (own && column.isEmpty())) {
            // A table that is not there yet has no rows to number.
            if (entity.spread() && tableOf(entity.ids(), catalog).kind() != Relation.Kind.MISSING) {
                mistakes.add(unnumbered(entity.ids().entity()));
            }
            return;
        }
        GeneratedIds ids = own ? idsOf(column.orElseThrow()) : entity.ids();
        Draft draft = drafts.computeIfAbsent(nameOf(ids), name -> new Draft());
        draft.spread |= entity.spread();
        draft.mapped |= entity.spread();
        if (entity.max() > 0) {
            draft.max = Math.min(draft.max, entity.max());
            draft.columns.add(ids);
            draft.indexed.add(ids);
        } else {
            draft.columns.add(new GeneratedIds(ids.entity(), "", "", ids.source()));
        }
    }

    private void lease(String name, Draft draft, Predicate<String> wasLeased) {
        Counter counter =
                new Counter(name, List.copyOf(draft.columns), List.copyOf(draft.indexed), draft.max, draft.step);
        Optional<String> routine = server.routineUsing(counter);
        if (routine.isPresent()) {
            String problem = "The trigger or routine '" + routine.get() + "' draws from " + counter
                    + " inside the server, so two shards can give out the same number.";
            String remedy =
                    "Pass the id to the routine, insert those rows from the application, or use UUIDs." + OWN_RANGES;
            if (!draft.mapped && !wasLeased.test(name)) {
                warnings.add(problem + " " + remedy);
                return;
            }
            mistakes.add(new SetupException(problem, remedy));
        }
        byName.put(name, counter);
        if (!draft.loose) {
            ofColumns.add(counter);
        }
    }

    /** For an entity whose ids a shard makes in a way that nothing can stand in for. */
    public static SetupException unnumbered(String entity) {
        return new SetupException(
                "The ids of " + entity + " are made by each shard in a way that Ringroute cannot number, so two shards"
                        + " can give out the same id.",
                "Use an identity column, a sequence or a table generator on PostgreSQL, MariaDB, MySQL or H2, or use UUIDs."
                        + OWN_RANGES);
    }

    private Optional<NumberedColumn> columnOf(GeneratedIds ids) {
        return server.columns().stream()
                .filter(column -> column.is(ids.table(), ids.column()))
                .findFirst();
    }

    private static GeneratedIds idsOf(NumberedColumn column) {
        return new GeneratedIds("", column.tableSql(), column.column(), column.source());
    }

    private static String nameOf(NumberedColumn column, SqlCatalog catalog) {
        return catalog.syntax().columns().ofWritten(column.column());
    }

    private String nameOf(GeneratedIds ids) {
        String name = Counter.nameOf(ids);
        return aliases.getOrDefault(name, name);
    }

    private static String keyOf(String table, String column) {
        return Counter.bare(table) + "." + Counter.bare(column);
    }

    /** Such a table is filled shard by shard, and counts on each shard numbering its rows alike. */
    public static boolean isOnEachShard(Relation table) {
        return table.distribution() == Distribution.REFERENCE || table.distribution() == Distribution.LOCAL;
    }

    public boolean isEmpty() {
        return byName.isEmpty();
    }

    /** The table's columns that are given leased ids. */
    public List<Filled> of(Relation table) {
        return byTable.getOrDefault(table.name(), List.of());
    }

    /** Whether the table has a column that the server numbers by itself. */
    public boolean isLeftToServer(Relation table) {
        return leftToServer.contains(table.name());
    }

    /** A counter that SQL which is not parsed seems to draw from, or null. */
    public @Nullable Counter drawnBy(String sql) {
        return byName.values().stream()
                .filter(counter -> server.draws(sql, counter))
                .findFirst()
                .orElse(null);
    }

    /** The counter behind a generator, or null if that is left to the server. */
    public @Nullable Counter of(GeneratedIds ids) {
        return ids.source() instanceof GeneratedIds.Identity
                ? ofColumn(ids.table(), ids.column())
                : byName.get(nameOf(ids));
    }

    public @Nullable Counter ofColumn(String table, String column) {
        return byColumn.get(keyOf(table, column));
    }

    public @Nullable Counter ofSequence(String written) {
        String name = Counter.nameOfSequence(written);
        return byName.get(aliases.getOrDefault(name, name));
    }
}
